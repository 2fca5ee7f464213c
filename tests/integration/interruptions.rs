//! Each step of open, save and release, failed in turn.

use std::time::Duration;

use serde_json::{Value, json};
use tenant_sim::{Effect, Fault, Outside};

use crate::support::{App, COMMENT, Caller, assert_has, saving};

const EFFECTS: [Effect; 4] = [Effect::Status(500), Effect::Status(503), Effect::Disconnect, Effect::AppliedThenLost];
const PROBE: &str = "?$select=id,name,size,eTag";

/// Each way to fail each step: once, and for as long as the call lasts.
fn faults(steps: &[(&'static str, &'static str, usize)]) -> Vec<Fault> {
    let ways = |&(method, path, after): &(&str, &str, usize)| {
        let each = EFFECTS
            .into_iter()
            .flat_map(|effect| [1, 99].map(|times| Fault::on(method, path, effect).after(after).times(times)));
        each.collect::<Vec<_>>()
    };
    steps.iter().flat_map(ways).collect()
}

/// Calls under the fault and, if that fails, once more without it.
async fn survive(app: &App, caller: &Caller, fault: Fault, tool: &str, arguments: Value) -> String {
    println!("{tool} under {fault:?}");
    app.tenant.inject(fault);
    let first = caller.0.call(tool, arguments.clone()).await.unwrap();
    app.tenant.clear_faults();
    let url = arguments["url"].as_str().unwrap();
    if app.file(url).checked_out_by.is_some() {
        assert_has(&caller.status().await, "1 file open");
    }
    if first.is_error { caller.ok(tool, arguments).await } else { first.text }
}

#[tokio::test]
async fn an_open_finishes_or_can_be_repeated_and_strands_no_lock() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    let steps = [
        ("POST", "/$batch", 0),
        ("POST", "/checkout", 0),
        ("GET", PROBE, 1),
        ("GET", "/content", 0),
        ("GET", "download.aspx", 0),
    ];
    for (number, fault) in faults(&steps).into_iter().enumerate() {
        let url = app.put(&format!("{number}.txt"), "one");
        survive(&app, &caller, fault, "sp_open", json!({"url": url})).await;
        assert_eq!(app.file(&url).checked_out_by.as_deref(), Some(app.upn(0)));
        caller.on("sp_release", &url).await;
        assert_eq!(app.file(&url).checked_out_by, None);
    }
}

#[tokio::test]
async fn a_save_makes_exactly_one_version_whichever_step_fails() {
    let app = App::start(&[]).await;
    let (caller, policy) = (app.caller(0), app.file(&app.policy_url()).versions.pop().unwrap().bytes);
    let steps =
        [("GET", PROBE, 0), ("PUT", "/content", 0), ("POST", "/$batch", 0), ("POST", "/checkin", 0), ("GET", PROBE, 1)];
    for (number, fault) in faults(&steps).into_iter().enumerate() {
        // SharePoint rewrites a Word file on upload, so a lost answer cannot be settled by comparing bytes.
        let url = app.tenant.put_file(&app.tenant.library_url(), &format!("{number}.docx"), policy.clone()).unwrap();
        caller.open_and_replace(&url, "30 days", "45 days").await;
        assert_has(&survive(&app, &caller, fault, "sp_save", saving(&url)).await, "version 1.1");
        let file = app.file(&url);
        assert_eq!((file.versions.len(), file.versions[1].comment.as_str(), file.checked_out_by), (2, COMMENT, None));
        assert_eq!(caller.on("sp_read", &url).await.matches("{++**45**++}").count(), 1);
    }
}

#[tokio::test]
async fn a_release_keeps_the_record_until_the_lock_is_gone() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    for (number, fault) in faults(&[("GET", PROBE, 0), ("POST", "/discardCheckout", 0)]).into_iter().enumerate() {
        let url = app.put(&format!("{number}.txt"), "one");
        caller.open_and_replace(&url, "one", "two").await;
        survive(&app, &caller, fault, "sp_release", json!({"url": url, "confirm": true})).await;
        assert_eq!(app.file(&url).checked_out_by, None);
        assert_has(&caller.status().await, "0 files");
    }
}

#[tokio::test]
async fn an_upload_that_was_lost_is_not_mistaken_for_someone_elses_or_the_reverse() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "mine").await;
    app.tenant.inject(Fault::on("PUT", "/content", Effect::Disconnect).times(99));
    assert_has(&caller.fails("sp_save", saving(&url)).await, "edits are kept");
    app.tenant.clear_faults();
    app.tenant.outside(app.upn(0), &url, Outside::Upload("from Word".into())).unwrap();
    assert_has(&caller.fails("sp_save", saving(&url)).await, "Conflict");
    assert_eq!(
        (app.file(&url).pending.unwrap(), caller.on("sp_read", &url).await),
        (b"from Word".to_vec(), "mine".into())
    );
}

#[tokio::test]
async fn a_discard_between_upload_and_check_in_is_not_reported_as_saved() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    // The version before has the very same comment and author.
    caller.open_and_replace(&url, "one", "two").await;
    caller.save(&url).await;
    caller.open_and_replace(&url, "two", "mine").await;
    app.tenant.inject(Fault::on("POST", "/checkin", Effect::Status(500)).times(99));
    caller.fails("sp_save", saving(&url)).await;
    app.tenant.clear_faults();
    app.tenant.outside(app.upn(1), &url, Outside::AdminDiscard).unwrap();
    assert_has(&caller.fails("sp_save", saving(&url)).await, "kept");
    assert_eq!(caller.on("sp_read", &url).await, "mine");
    caller.on("sp_open", &url).await;
    assert_has(&caller.save(&url).await, "version 1.2");
    assert_eq!(app.newest_text(&url), "mine");
}

#[tokio::test]
async fn a_save_outlives_its_client_and_a_shutdown() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "two").await;
    app.tenant.inject(Fault::on("PUT", "/content", Effect::Delay(Duration::from_millis(400))));
    let upload_started = async {
        while !app.tenant.requests().iter().any(|request| request.method == "PUT") {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = caller.save(&url) => panic!("the upload was not delayed"),
        () = upload_started => {}
    }
    let restarted = app.stop().await.start(&[]).await;
    assert_eq!((restarted.newest_text(&url).as_str(), restarted.file(&url).checked_out_by), ("two", None));
    assert_has(&restarted.caller(0).save(&url).await, "Already done");
}

/// Leaves a save whose check-in was made, although its caller could not learn that.
async fn unconfirmed_save(app: &App, name: &str) -> String {
    let (caller, url) = (app.caller(0), app.put(name, "one"));
    caller.open_and_replace(&url, "one", "two").await;
    app.tenant.inject(Fault::on("POST", "/checkin", Effect::AppliedThenLost));
    app.tenant.inject(Fault::on("GET", PROBE, Effect::Status(500)).after(1).times(99));
    caller.fails("sp_save", saving(&url)).await;
    app.tenant.clear_faults();
    assert_eq!(app.file(&url).versions.len(), 2);
    url
}

#[tokio::test]
async fn a_check_in_whose_answer_was_lost_is_reported_by_whichever_call_comes_next() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    for (tool, mut arguments) in [
        ("sp_release", json!({})),
        ("sp_open", json!({})),
        ("sp_edit", json!({"edits": [{"op": "replace", "find": "two", "text": "three"}]})),
    ] {
        arguments["url"] = unconfirmed_save(&app, &format!("{tool}.txt")).await.into();
        assert_has(&caller.0.call(tool, arguments).await.unwrap().text, "as version 1.1");
    }
}

#[tokio::test]
async fn a_repeated_save_finds_its_own_version_behind_whatever_came_after() {
    let app = App::start(&[]).await;
    let later = || {
        [Outside::CheckOut, Outside::Upload("later".into()), Outside::CheckIn { comment: "Later".into(), major: false }]
    };
    for (number, (person, steps)) in [(0, 1), (0, 2), (1, 2), (1, 3)].into_iter().enumerate() {
        let url = unconfirmed_save(&app, &format!("{number}.txt")).await;
        app.act(person, &url, later().into_iter().take(steps));
        let before = app.file(&url);
        assert_has(
            &app.caller(0).save(&url).await,
            &format!("as version 1.1 and checked it in, with the comment \"{COMMENT}\""),
        );
        assert_eq!(
            (app.file(&url).versions.len(), app.file(&url).checked_out_by),
            (before.versions.len(), before.checked_out_by)
        );
    }
}

#[tokio::test]
async fn the_same_comment_on_other_content_is_no_proof_of_a_save() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "mine").await;
    app.tenant.inject(Fault::on("POST", "/checkin", Effect::Status(500)).times(99));
    caller.fails("sp_save", saving(&url)).await;
    app.tenant.clear_faults();
    let check_in = Outside::CheckIn { comment: COMMENT.into(), major: false };
    app.act(0, &url, [Outside::Discard, Outside::CheckOut, Outside::Upload("other".into()), check_in]);
    assert_has(&caller.fails("sp_save", saving(&url)).await, "Conflict");
    assert_eq!(caller.on("sp_read", &url).await, "mine");
}
