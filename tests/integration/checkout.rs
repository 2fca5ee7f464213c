//! Open, edit, save and release when nothing goes wrong.

use std::io::{Cursor, Read};

use serde_json::json;
use tenant_sim::{LibrarySettings, Outside, Switches, Versioning};

use crate::support::{App, COMMENT, assert_has, oauth::Flow, saving};

fn parts(docx: &[u8]) -> Vec<(String, String)> {
    let mut archive = zip::ZipArchive::new(Cursor::new(docx)).unwrap();
    let part = |index| {
        let (mut file, mut text) = (archive.by_index(index).unwrap(), String::new());
        file.read_to_string(&mut text).unwrap();
        (file.name().to_owned(), text)
    };
    (0..zip::ZipArchive::new(Cursor::new(docx)).unwrap().len()).map(part).collect()
}

#[tokio::test]
async fn a_word_edit_is_tracked_under_the_person_and_leaves_other_parts_alone() {
    let app = App::start(&[]).await;
    app.tenant.switches(|switches| switches.rewrite_office_files = false);
    let (caller, url) = (Flow::new(&app).await.sign_in(0).await.caller(&app), app.policy_url());
    caller.open_and_replace(&url, "within 30 days of", "within 45 days of").await;
    assert_eq!((app.file(&url).checked_out_by.as_deref(), app.file(&url).pending), (Some(app.upn(0)), None));
    assert_has(&caller.on("sp_read", &url).await, "45");
    assert!(!app.caller(1).on("sp_read", &url).await.contains("{++"));

    assert_has(&caller.save(&url).await, "version 2.1");
    let file = app.file(&url);
    let [.., base, saved] = file.versions.as_slice() else { panic!() };
    assert_eq!((saved.comment.as_str(), saved.author_upn.as_str(), &file.checked_out_by), (COMMENT, app.upn(0), &None));
    let (before, after) = (parts(&base.bytes), parts(&saved.bytes));
    let changed: Vec<_> = after.iter().filter(|part| !before.contains(part)).collect();
    assert_eq!((changed.len(), changed[0].0.as_str(), after.len()), (1, "word/document.xml", before.len()));
    assert_has(&changed[0].1, &format!("w:author=\"{}\"", app.people[0].name));
    assert_has(&caller.status().await, "0 files");
    assert_eq!(app.store.stored_bytes(&format!("{}/{}", app.people[0].tid, app.people[0].oid)).await.unwrap(), 0);
}

#[tokio::test]
async fn the_main_job_works_under_every_switch() {
    for (name, variation) in Switches::variations() {
        println!("{name}");
        let app = App::start(&[]).await;
        app.tenant.switches(|switches| *switches = variation);
        // The second person's mail differs from their UPN.
        let (author, colleague, url) = (app.caller(1), app.caller(0), app.policy_url());
        assert_has(&author.on("sp_list", &app.tenant.library_url()).await, "Travel and Expenses Policy.docx");
        assert_has(&author.on("sp_read", &app.file(&url).web_url).await, "30 days");
        author.open_and_replace(&url, "30 days", "45 days").await;
        assert_has(&author.on("sp_open", &url).await, "already open");
        assert_has(&colleague.fails_on("sp_open", &url).await, &app.people[1].name);
        assert_has(&colleague.status().await, "0 files");
        assert_has(&author.status().await, "1 unsaved edit, checked out to you\n");
        assert_has(&author.save(&url).await, "version 2.1");
        colleague.on("sp_open", &url).await;
        colleague.on("sp_release", &url).await;
        let file = app.file(&url);
        assert_eq!((file.versions.len(), file.checked_out_by), (3, None));
    }
}

#[tokio::test]
async fn each_step_stays_within_its_round_trips_in_any_library() {
    // The second person's mail is not their UPN, so Graph's name for a holder does not show that it is them.
    for person in [0, 1] {
        count_round_trips(person).await;
    }
}

async fn count_round_trips(person: usize) {
    let app = App::start(&[]).await;
    let caller = app.caller(person);
    caller.status().await;
    let settings = LibrarySettings { versioning: Versioning::MajorAndMinor, ..Default::default() };
    let libraries = [
        app.tenant.library_url(),
        app.tenant.add_library("/sites/vertrieb", "Freigegebene Dokumente", "Dokumente", settings),
        app.tenant.add_library("/teams/legal/archive", "Signed", "Signed contracts", settings),
        app.tenant.onedrive_url(app.upn(person)),
    ];
    for library in libraries {
        let url = app.tenant.put_file(&library, "Ä folder/Plan.txt", "one".into()).unwrap();
        let mut counts = Vec::new();
        for (tool, url) in [("sp_list", &library), ("sp_read", &url), ("sp_open", &url)] {
            counts.push(app.requests_of(caller.on(tool, url)).await.1.len());
        }
        counts.push(app.requests_of(caller.replace(&url, "one", "two")).await.1.len());
        counts.push(app.requests_of(caller.save(&url)).await.1.len());
        assert_eq!(counts, [1, 2, 3, 0, 3], "{library}");
        // A second revision costs no more than the first.
        assert_eq!(app.requests_of(caller.on("sp_open", &url)).await.1.len(), 3);
    }
}

#[tokio::test]
async fn a_save_reports_the_version_that_was_really_made() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    for (versioning, asked, made) in [
        (Versioning::MajorAndMinor, "minor", "1.1"),
        (Versioning::MajorAndMinor, "Major", "2.0"),
        (Versioning::Major, "minor", "2.0"),
        (Versioning::Off, "major", "1.0"),
    ] {
        let settings = LibrarySettings { versioning, require_checkout: true, ..Default::default() };
        let library = app.tenant.add_library("/sites/qa", &format!("{versioning:?}{asked}"), "Records", settings);
        let url = app.tenant.put_file(&library, "a.txt", "one".into()).unwrap();
        caller.open_and_replace(&url, "one", "two").await;
        let report = caller.ok("sp_save", json!({"url": url, "comment": "c", "version": asked})).await;
        assert_has(&report, &format!("version {made} "));
        assert_eq!(report.contains("readers see it"), versioning == Versioning::Major);
        assert_eq!(app.file(&url).versions.pop().unwrap().label, made);
    }
}

#[tokio::test]
async fn a_bad_comment_or_no_edit_writes_nothing() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    assert_has(&caller.fails("sp_save", saving(&url)).await, "sp_open");
    caller.on("sp_open", &url).await;
    assert_has(&caller.fails("sp_save", saving(&url)).await, "sp_release");
    caller.replace(&url, "one", "two").await;
    for (comment, cause) in
        [(json!(" \n\u{200B}"), "empty"), (json!("😀".repeat(512)), "1023"), (json!(null), "comment")]
    {
        let (refusal, requests) =
            app.requests_of(caller.fails("sp_save", json!({"url": url, "comment": comment}))).await;
        assert_has(&refusal, cause);
        assert!(requests.is_empty());
    }
    let comment = "\"Quoted\" & <b>ünïcode</b> 'x'";
    caller.ok("sp_save", json!({"url": url, "comment": comment})).await;
    assert_eq!(app.file(&url).versions.pop().unwrap().comment, comment);
}

#[tokio::test]
async fn repeating_a_call_repeats_nothing() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a b.txt", "one\r\nend\r\n"));
    caller.open_and_replace(&url, "one", "two").await;
    assert_has(&caller.on("sp_open", &url).await, "1 unsaved edit");
    // Each spelling means the same checkout.
    let spellings = [url.replace("%20", " "), app.tenant.sharing_link(&url), url.replace("a%20b", "A%20B")];
    let reports = futures_util::future::join_all(spellings.iter().map(|spelling| caller.save(spelling))).await;
    assert!(reports.iter().all(|report| report.contains("version 1.1")), "{reports:?}");
    assert_eq!((app.file(&url).versions.len(), app.newest_text(&url).as_str()), (2, "two\r\nend\r\n"));
    for other in
        [json!({"url": url, "comment": "Another"}), json!({"url": url, "comment": COMMENT, "version": "major"})]
    {
        assert_has(&caller.fails("sp_save", other).await, "Your last save is finished: Saved a b.txt as version 1.1");
    }
    assert_has(&caller.on("sp_release", &url).await, "nothing to release");
}

#[tokio::test]
async fn edits_apply_all_or_none_and_concurrent_ones_all_land() {
    let app = App::start(&["--max-edits", "3"]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "a1 b1 c1 d1 twin twin"));
    caller.on("sp_open", &url).await;
    let edits = |finds: &[&str]| json!({"url": url, "edits": finds.iter().map(|find| json!({"op": "replace", "find": find, "text": "x"})).collect::<Vec<_>>()});
    assert_has(&caller.fails("sp_edit", edits(&["a1", "absent"])).await, "not found");
    assert_has(&caller.fails("sp_edit", edits(&["twin"])).await, "2 times");
    assert_has(&caller.fails("sp_edit", edits(&["a1", "b1", "c1", "d1"])).await, "--max-edits");
    let mut dry_run = edits(&["a1"]);
    dry_run["dry_run"] = true.into();
    assert_has(&caller.ok("sp_edit", dry_run).await, "Nothing was kept");
    assert_has(&caller.status().await, "0 unsaved edits");

    let other_replica = app.world.start(&[]).await;
    let callers = [caller.clone(), other_replica.caller(0)];
    let attempts = ["a1", "b1", "c1", "d1"]
        .iter()
        .zip(callers.iter().cycle())
        .map(|(find, caller)| caller.0.call("sp_edit", edits(&[find])));
    let applied = futures_util::future::join_all(attempts)
        .await
        .into_iter()
        .filter(|result| !result.as_ref().unwrap().is_error)
        .count();
    // Without a shared lease one may be refused, but none is acknowledged and then lost.
    assert!(applied >= 2);
    assert_eq!(caller.on("sp_read", &url).await.matches('x').count(), applied);
}

#[tokio::test]
async fn an_edit_by_position_must_name_the_revision_that_it_saw() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one\ntwo\ntwo\n"));
    caller.open_and_replace(&url, "one", "two").await;
    let edit = |revision| json!({"url": url, "revision": revision, "edits": [{"op": "replace", "find": "two", "text": "2", "occurrence": 2}]});
    assert_has(&caller.fails("sp_edit", edit(None)).await, "revision: 1");
    assert_has(&caller.fails("sp_edit", edit(Some(0))).await, "at revision 1, not 0");
    caller.ok("sp_edit", edit(Some(1))).await;
    assert_eq!(caller.on("sp_read", &url).await, "two\n2\ntwo\n");
}

#[tokio::test]
async fn a_release_asks_before_it_drops_edits() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    caller.open_and_replace(&url, "one", "two").await;
    assert_has(&caller.fails_on("sp_release", &url).await, "would drop your 1 unsaved edit");
    assert_eq!(caller.on("sp_read", &url).await, "two");
    assert_eq!(caller.ok("sp_read", json!({"url": url, "saved": true})).await, "one");
    caller.ok("sp_release", json!({"url": url, "confirm": true})).await;
    assert_eq!((app.file(&url).checked_out_by, app.file(&url).versions.len()), (None, 1));
    assert_eq!(caller.on("sp_read", &url).await, "one");
}

#[tokio::test]
async fn a_checkout_made_in_word_is_adopted_only_on_request_and_never_discarded_unasked() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "one"));
    app.tenant.outside(app.upn(0), &url, Outside::CheckOut).unwrap();
    app.tenant.outside(app.upn(0), &url, Outside::Upload("from Word".into())).unwrap();
    assert_has(&caller.fails_on("sp_open", &url).await, "adopt: true");
    assert_has(&caller.fails("sp_release", json!({"url": url, "confirm": true})).await, "left as it is");
    caller.ok("sp_open", json!({"url": url, "adopt": true})).await;
    assert_has(&caller.fails_on("sp_release", &url).await, "from Word");
    caller.replace(&url, "Word", "Word and chat").await;
    caller.save(&url).await;
    assert_eq!(app.newest_text(&url), "from Word and chat");
}

#[tokio::test]
async fn limits_refuse_before_anything_is_locked() {
    let app = App::start(&["--max-file-bytes", "2000", "--max-stored-bytes", "2500"]).await;
    let caller = app.caller(0);
    let [big, first, second] = [("big", 2001), ("first", 1500), ("second", 1500)]
        .map(|(name, size)| app.put(&format!("{name}.txt"), &"x".repeat(size)));
    assert_has(&caller.fails_on("sp_read", &big).await, "--max-file-bytes");
    assert_has(&caller.fails_on("sp_open", &big).await, "--max-file-bytes");
    caller.on("sp_open", &first).await;
    assert_has(&caller.fails_on("sp_open", &second).await, "--max-stored-bytes");
    assert_has(&caller.fails_on("sp_open", &app.tenant.library_url()).await, "not a file");
    assert!(app.file(&big).checked_out_by.is_none() && app.file(&second).checked_out_by.is_none());
}

#[tokio::test]
async fn status_pages_through_more_checkouts_than_one_batch_holds() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    for number in 0..23 {
        caller.on("sp_open", &app.put(&format!("f{number}.txt"), "x")).await;
    }
    for limit in [10, 100] {
        let all = caller.pages("sp_status", json!({"limit": limit})).await.join("\n");
        assert!((0..23).all(|number| all.matches(&format!("- f{number}.txt: ")).count() == 1), "{all}");
        assert_eq!(all.matches("checked out to you").count(), 23);
    }
}

#[tokio::test]
async fn an_edit_that_is_sent_again_is_not_applied_twice() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.put("a.txt", "30 days"));
    caller.open_and_replace(&url, "30 days", "30 days or more").await;
    assert_has(&caller.replace(&url, "30 days", "30 days or more").await, "not applied twice");
    assert_eq!(caller.on("sp_read", &url).await, "30 days or more");
    caller.ok("sp_edit", json!({"url": url, "revision": 1, "edits": [{"op": "replace", "find": "30 days", "text": "30 days or more"}]})).await;
    assert_eq!(caller.on("sp_read", &url).await, "30 days or more or more");
}
