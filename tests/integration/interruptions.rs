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

/// Calls `sp_save` while these steps keep failing.
async fn failed_save(app: &App, url: &str, faults: impl IntoIterator<Item = Fault>) {
    faults.into_iter().for_each(|fault| app.tenant.inject(fault.times(99)));
    app.caller(0).fails("sp_save", saving(url)).await;
    app.tenant.clear_faults();
}

fn refused_check_in() -> [Fault; 1] {
    [Fault::on("POST", "/checkin", Effect::Status(500))]
}

#[tokio::test]
async fn an_edit_that_does_not_show_in_the_text_is_not_taken_as_uploaded() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    caller.ok("sp_create", json!({"folder": app.tenant.library_url(), "name": "a.xlsx", "rows": [["45"]]})).await;
    let url = format!("{}/a.xlsx", app.tenant.library_url());
    caller.on("sp_open", &url).await;
    caller.ok("sp_edit", json!({"url": url, "edits": [{"op": "set_cells", "in": "A1", "values": [[45]]}]})).await;
    failed_save(&app, &url, [Fault::on("PUT", "/content", Effect::Status(504))]).await;
    app.set_column(&url, "Title").await;
    caller.save(&url).await;
    assert_has(&caller.on("sp_diff", &url).await, "{++45++}");
}

#[tokio::test]
async fn an_upload_that_someone_undid_stays_a_conflict_however_often_it_is_repeated() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "two").await;
    failed_save(&app, &url, refused_check_in()).await;
    app.act(0, &url, [Outside::Upload("one".into())]);
    for _ in 0..2 {
        assert_has(&caller.fails("sp_save", saving(&url)).await, "Conflict");
    }
}

#[tokio::test]
async fn edits_after_a_failed_check_in_keep_outside_changes_and_show_in_the_diff_with_the_earlier_ones() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one and three"));
    caller.open_and_replace(&url, "one", "two").await;
    failed_save(&app, &url, refused_check_in()).await;
    caller.replace(&url, "three", "four").await;
    let difference = caller.on("sp_diff", &url).await;
    ["two", "four"].iter().for_each(|word| assert_has(&difference, &format!("{{++{word}++}}")));

    let url = app.policy_url();
    caller.open_and_replace(&url, "30 days", "45 days").await;
    failed_save(&app, &url, refused_check_in()).await;
    let mut restyled = zip::ZipWriter::new_append(std::io::Cursor::new(app.file(&url).pending.unwrap())).unwrap();
    restyled.start_file("docProps/added.xml", zip::write::SimpleFileOptions::default()).unwrap();
    app.act(0, &url, [Outside::Upload(restyled.finish().unwrap().into_inner())]);
    caller.replace(&url, "itemised receipt", "receipt").await;
    caller.save(&url).await;
    let saved = zip::ZipArchive::new(std::io::Cursor::new(app.file(&url).versions.pop().unwrap().bytes)).unwrap();
    assert!(saved.index_for_name("docProps/added.xml").is_some());
}

#[tokio::test]
async fn an_unanswered_upload_that_was_checked_in_from_the_browser_counts_as_saved() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "two").await;
    let faults =
        [Fault::on("PUT", "/content", Effect::AppliedThenLost), Fault::on("GET", PROBE, Effect::Status(500)).after(1)];
    failed_save(&app, &url, faults).await;
    app.act(0, &url, [Outside::CheckIn { comment: "By hand".into(), major: false }]);
    assert_has(&caller.save(&url).await, "version 1.1 and checked it in, with the comment \"By hand\"");
}

#[tokio::test]
async fn a_checkout_can_be_given_up_although_its_file_can_no_longer_be_fetched() {
    let app = App::start(&["--max-file-bytes", "100"]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "two").await;
    failed_save(&app, &url, refused_check_in()).await;
    app.act(0, &url, [Outside::Upload(vec![b'x'; 200])]);
    assert_has(&caller.fails_on("sp_release", &url).await, "could not be found out");
    caller.ok("sp_release", json!({"url": url, "confirm": true})).await;
}

#[tokio::test]
async fn an_open_that_never_took_the_lock_does_not_discard_later_work_unasked() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    app.tenant.inject(Fault::on("POST", "/$batch", Effect::Disconnect));
    caller.fails_on("sp_open", &url).await;
    app.act(0, &url, [Outside::CheckOut]);
    app.set_column(&url, "Title").await;
    assert_has(&caller.fails_on("sp_release", &url).await, "the browser");
}
