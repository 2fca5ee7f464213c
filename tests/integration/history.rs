//! Version history and differences.

use serde_json::json;
use tenant_sim::{Outside, Service, Switches};

use crate::support::{App, assert_has, oauth::Flow};

fn revise(app: &App, person: usize, url: &str, text: &str, comment: &str, major: bool) {
    app.act(
        person,
        url,
        [Outside::CheckOut, Outside::Upload(text.into()), Outside::CheckIn { comment: comment.into(), major }],
    );
}

#[tokio::test]
async fn each_version_has_its_own_comment_from_sharepoint_under_its_own_token() {
    let app = App::start(&[]).await;
    for caller in [app.caller(2), Flow::new(&app).await.sign_in(0).await.caller(&app)] {
        let history = caller.on("sp_history", &app.policy_url()).await;
        let lines: Vec<_> = history.lines().skip(1).collect();
        assert!(lines[0].starts_with("- 2.0, ") && lines[0].contains(&app.people[1].name), "{history}");
        assert!(
            lines[0].ends_with("\"Annual review: raised the hotel limits\"")
                && lines[1].ends_with("\"First approved edition\"")
        );
        assert!(
            app.token_requests().pop().unwrap()["scope"].starts_with("https://contoso.sharepoint.localhost/.default")
        );
    }
    assert_eq!(app.tenant.requests().iter().filter(|request| request.service == Service::SharePoint).count(), 2);
}

#[tokio::test]
async fn without_sharepoint_consent_versions_are_listed_and_comments_said_to_be_unavailable() {
    let app = App::start(&[]).await;
    app.tenant.set_sharepoint_consent(false);
    let caller = Flow::new(&app).await.sign_in(0).await.caller(&app);
    for tool in ["sp_history", "sp_diff"] {
        let answer = caller.on(tool, &app.policy_url()).await;
        ["- 2.0, ", "comments are unavailable", "/adminconsent"].iter().for_each(|part| assert_has(&answer, part));
        assert!(!answer.contains("Annual review") && !answer.contains("no comment"));
    }
}

#[tokio::test]
async fn versions_are_ordered_as_numbers_and_paged_once_each() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "0"));
    (1..=11).for_each(|number| revise(&app, 0, &url, &number.to_string(), &format!("Step\n{number}"), false));
    let pages = caller.pages("sp_history", json!({"url": url, "limit": 5})).await.join("\n");
    let labels: Vec<_> = pages.lines().filter_map(|line| line.strip_prefix("- ")?.split(',').next()).collect();
    assert_eq!(labels, (0..=11).rev().map(|minor| format!("1.{minor}")).collect::<Vec<_>>());
    let step = caller.ok("sp_diff", json!({"url": url, "to": "1.10"})).await;
    ["from 1.9 to 1.10", "\"Step 10\"", "{--9--}{++10++}"].iter().for_each(|part| assert_has(&step, part));
}

#[tokio::test]
async fn one_call_says_what_changed_between_two_versions_who_did_it_and_why() {
    for (name, variation) in Switches::variations() {
        let app = App::start(&[]).await;
        app.tenant.switches(|switches| *switches = variation);
        let (caller, url) =
            (app.caller(0), app.put("a.txt", "Claim within 30 days.\nKeep receipts.\nTravel by train.\n"));
        revise(&app, 1, &url, "Claim within 45 days.\nKeep receipts.\nTravel by train.\n", "Longer deadline", false);
        revise(&app, 0, &url, "Claim within 45 days.\nKeep receipts.\n", "Dropped the rail rule", true);
        revise(&app, 1, &url, "Withdrawn.\n", "Withdrawn", true);
        let answer = caller.ok("sp_diff", json!({"url": url, "from": 1, "to": "V2.0"})).await;
        for part in [
            "Claim within {--30--}{++45++} days.",
            "{--Travel by train.--}",
            "Longer deadline",
            "Dropped the rail rule",
            &app.people[1].name,
        ] {
            assert_has(&answer, part);
        }
        assert!(!answer.contains("Withdrawn") && !answer.contains("receipts"), "{name}: {answer}");
    }
}

#[tokio::test]
async fn the_working_copy_is_compared_with_its_base_or_any_version() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.policy_url());
    assert_has(&caller.fails("sp_diff", json!({"url": url, "to": "working"})).await, "no unsaved edits");
    assert_has(&caller.fails("sp_diff", json!({"url": url, "from": "7"})).await, "It has 2.0, 1.0");
    assert_has(&caller.fails("sp_diff", json!({"url": url, "to": "1.0"})).await, "no earlier version");
    caller.open_and_replace(&url, "30 days", "45 days").await;

    let (unsaved, requests) = app.requests_of(caller.on("sp_diff", &url)).await;
    ["1 changed place", "Claiming expenses", "{--30--}{++45++}"].iter().for_each(|part| assert_has(&unsaved, part));
    assert!(requests.is_empty());
    assert_has(&caller.on("sp_history", &url).await, "- 2.1: your checkout, not checked in yet\n- 2.0, ");
    assert!(!app.caller(1).on("sp_diff", &url).await.contains("{++45++}"));
    for from in ["1.0", "2.0"] {
        let answer = caller.ok("sp_diff", json!({"url": url, "from": from})).await;
        assert_has(&answer, "{++45++}");
        assert_eq!(answer.contains("Annual review"), from == "1.0");
    }

    caller.save(&url).await;
    caller.on("sp_open", &url).await;
    assert_has(&caller.on("sp_diff", &url).await, "from 2.0 to 2.1");
    caller.ok("sp_edit", json!({"url": url, "edits": [{"op": "accept", "all": true}]})).await;
    assert_has(&caller.on("sp_diff", &url).await, "only tracked changes or comments differ");
}
