//! Real files of every format, through the tools.

use base64::prelude::*;
use serde_json::json;

use crate::support::{App, assert_has, data_dir};

fn put_sample(app: &App, name: &str) -> String {
    let bytes = std::fs::read(data_dir().join("documents").join(name)).unwrap();
    app.tenant.put_file(&app.tenant.library_url(), name, bytes).unwrap()
}

#[tokio::test]
#[ignore = "needs MS365_TEST_DATA"]
async fn every_sample_reads_or_is_refused_with_its_cause() {
    let app = App::start(&[]).await;
    let names = std::fs::read_dir(data_dir().join("documents"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (caller, mut read) = (app.caller(0), 0);
    for name in names {
        let url = put_sample(&app, &name);
        match name.split('.').next().unwrap() {
            "encrypted" => assert_has(&caller.fails_on("sp_read", &url).await, "password"),
            "rights-managed" => assert_has(&caller.fails_on("sp_read", &url).await, "rights-managed"),
            "scanned" => assert_has(&caller.fails_on("sp_read", &url).await, "scan"),
            _ => {
                let text = caller.on("sp_read", &url).await;
                assert!(text.chars().count() <= 24_000 && text.chars().any(char::is_alphanumeric), "{name}: {text}");
                read += 1;
            }
        }
    }
    assert!(read >= 71);
}

#[tokio::test]
#[ignore = "needs MS365_TEST_DATA"]
async fn a_long_pdf_is_navigated_in_small_steps_and_converted_once_for_each() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), put_sample(&app, "long-book.pdf"));
    let page = caller.ok("sp_read", json!({"url": url, "range": "40"})).await;
    assert!(page.contains("40") && page.len() < 8_000, "{page}");
    let (pages, requests) = app.requests_of(caller.pages("sp_read", json!({"url": url}))).await;
    assert!(pages.len() > 3);
    assert_eq!(requests.iter().filter(|request| request.path.contains("download")).count(), 1);
}

#[tokio::test]
async fn one_section_of_a_word_document_is_read_by_its_number() {
    let app = App::start(&[]).await;
    let (caller, url) = (app.caller(0), app.policy_url());
    assert_has(&caller.ok("sp_read", json!({"url": url, "view": "outline"})).await, "4 Claiming expenses");
    let section = caller.ok("sp_read", json!({"url": url, "range": 4})).await;
    assert_has(&section, "4.1 Submit expense claims");
    assert!(!section.contains("3.1"), "{section}");
}

#[tokio::test]
#[ignore = "needs MS365_TEST_DATA"]
async fn an_outlook_message_is_read_through_conversion_or_its_refusal_is_named() {
    let app = App::start(&[]).await;
    let url = put_sample(&app, "simple.msg");
    let text = app.caller(0).on("sp_read", &url).await;
    ["as Microsoft converts it", "Subject:"].iter().for_each(|part| assert_has(&text, part));
    app.tenant.switches(|switches| switches.refuses_msg_conversion = true);
    assert_has(&app.caller(1).fails_on("sp_read", &url).await, "would not convert");
}

#[tokio::test]
#[ignore = "needs MS365_TEST_DATA"]
async fn a_file_that_must_not_be_edited_says_why_and_its_working_copy_stays() {
    let app = App::start(&[]).await;
    let caller = app.caller(0);
    for (name, cause) in [
        ("signed.docx", "signed"),
        ("edit-restricted.docx", "protected"),
        ("encrypted.xlsx", "password"),
        ("form.pdf", "PDF"),
    ] {
        let url = put_sample(&app, name);
        assert_has(&caller.on("sp_open", &url).await, cause);
        assert_has(
            &caller.fails("sp_edit", json!({"url": url, "edits": [{"op": "replace", "find": "a", "text": "b"}]})).await,
            cause,
        );
        assert_has(&caller.status().await, "0 unsaved edits");
        caller.on("sp_release", &url).await;
    }
}

#[tokio::test]
async fn a_picture_comes_as_image_content() {
    const ONE_PIXEL_GIF: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let app = App::start(&[]).await;
    let url = app.tenant.put_file(&app.tenant.library_url(), "dot.gif", ONE_PIXEL_GIF.into()).unwrap();
    let result =
        app.caller(0).0.request("tools/call", json!({"name": "sp_read", "arguments": {"url": url}})).await.unwrap();
    assert_eq!(
        result["content"][1],
        json!({"type": "image", "mimeType": "image/gif", "data": BASE64_STANDARD.encode(ONE_PIXEL_GIF)})
    );
}

#[tokio::test]
async fn a_deeply_nested_or_broken_file_is_refused_and_the_next_one_reads() {
    let app = App::start(&[]).await;
    let (caller, policy) = (app.caller(0), app.file(&app.policy_url()).versions.pop().unwrap().bytes);
    let nested = ["<div>", "deep", "</div>"].map(|part| part.repeat(if part == "deep" { 1 } else { 5_000 })).concat();
    for (name, bytes, cause) in [
        ("cut.docx", policy[..policy.len() / 2].to_vec(), "truncated"),
        ("page.docx", b"<html>Sign in</html>".to_vec(), "misnamed"),
        ("nested.html", nested.into_bytes(), ""),
    ] {
        let url = app.tenant.put_file(&app.tenant.library_url(), name, bytes).unwrap();
        let answer = caller.0.call("sp_read", json!({"url": url})).await.unwrap();
        assert!(
            if answer.is_error {
                answer.text.contains(cause)
            } else {
                cause.is_empty() && answer.text.contains("deep")
            },
            "{answer:?}"
        );
        assert_has(&caller.on("sp_read", &app.policy_url()).await, "30 days");
    }
}

#[tokio::test]
async fn a_guessed_encoding_is_named_beside_the_text_and_not_in_it() {
    let app = App::start(&[]).await;
    let url = app.tenant.put_file(&app.tenant.library_url(), "a.csv", b"Gr\xf6\xdfe;St\xfcck\r\n".into()).unwrap();
    let result =
        app.caller(0).0.request("tools/call", json!({"name": "sp_read", "arguments": {"url": url}})).await.unwrap();
    assert_eq!(result["content"][0]["text"], "Größe;Stück\r\n");
    assert_has(result["content"][1]["text"].as_str().unwrap(), "read as windows-125");
}
