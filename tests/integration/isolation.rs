//! Nothing crosses between people.

use futures_util::future::join_all;
use serde_json::json;
use tenant_sim::{Access, Service};

use crate::support::{App, assert_has, oauth::Flow, saving};

#[tokio::test(flavor = "multi_thread")]
async fn interleaved_calls_each_carry_their_own_callers_token() {
    let app = App::start(&[]).await;
    let callers = [Flow::new(&app).await.sign_in(0).await.caller(&app), app.caller(1), app.caller(2)];
    let calls = (0..90).map(|number| {
        let caller = callers[number % 3].clone();
        tokio::spawn(async move {
            caller.ok("sp_search", json!({"query": format!("person{} call{number}", number % 3)})).await
        })
    });
    join_all(calls).await.into_iter().for_each(|call| drop(call.unwrap()));
    let searches: Vec<_> =
        app.tenant.requests().into_iter().filter(|request| request.service == Service::Graph).collect();
    assert_eq!(searches.len(), 90);
    for search in searches {
        let person = (0..3).find(|&person| search.user.as_deref() == Some(app.upn(person))).unwrap();
        assert_has(&String::from_utf8(search.body).unwrap(), &format!("person{person} "));
    }
    // The sign-in's code and exchange, and one exchange for each bearer however many calls raced for it.
    assert_eq!(app.token_requests().len(), 4);
}

#[tokio::test]
async fn no_cursor_working_copy_or_cached_text_reaches_another_person() {
    let app = App::start(&[]).await;
    let (owner, other, url) =
        (app.caller(0), app.caller(1), app.put("a.txt", &format!("secret\n{}", "line\n".repeat(6000))));
    let page = owner.on("sp_read", &url).await;
    let cursor = page.rsplit_once("next_cursor: ").unwrap().1;
    assert_has(&other.fails("sp_read", json!({"url": url, "cursor": cursor})).await, "not from this call");

    owner.open_and_replace(&url, "secret", "draft").await;
    assert!(other.on("sp_read", &url).await.starts_with("secret"));
    assert_has(&other.status().await, "0 files");
    assert_has(
        &other.fails("sp_edit", json!({"url": url, "edits": [{"op": "replace", "find": "line", "text": "x"}]})).await,
        "sp_open",
    );
    other.fails("sp_save", saving(&url)).await;
    assert_has(&other.fails("sp_release", json!({"url": url, "confirm": true})).await, &app.people[0].name);
    assert_eq!(app.file(&url).checked_out_by.as_deref(), Some(app.upn(0)));

    app.tenant.set_access(&url, app.upn(1), Access::None).unwrap();
    assert_has(&other.fails_on("sp_read", &url).await, "No file or folder");
}
