use reqwest::Method;
use serde_json::json;
use tenant_sim::{LibrarySettings, Outside, Switches, TOUR_DOCUMENT, item_id, quick_xor_hash};
use uuid::uuid;

use crate::harness::*;

#[test]
fn item_id_matches_a_recorded_one() {
    let (site, web) = (uuid!("f92f9e40-1110-43ef-aa0e-0822e13fb7ba"), uuid!("2c99a486-d6c9-4a4b-8d6f-a9faa364c92c"));
    assert_eq!(item_id(site, web, uuid!("2b0f339b-4b17-4acd-97ee-975e3d76beaa")), "01O2ADSGM3GMHSWF2LZVFJP3UXLY6XNPVK");
}

#[test]
fn quick_xor_hash_matches_known_vectors() {
    assert_eq!(quick_xor_hash(b""), "AAAAAAAAAAAAAAAAAAAAAAAAAAA=");
    assert_eq!(quick_xor_hash(b"J"), "SgAAAAAAAAAAAAAAAQAAAAAAAAA=");
    assert_eq!(quick_xor_hash(b"hello world"), "aCgDG9jwBhDc4Q1yawMZAAAAAAA=");
    assert_eq!(quick_xor_hash(&Vec::from_iter(0..=255)), "QkGEfSisZcA7k+FCh71r2dbCayY=");
}

#[tokio::test]
async fn every_url_form_resolves() {
    let sim = Sim::start().await;
    let library = sim.tenant.library_url();
    let raw = format!("{library}/{TOUR_DOCUMENT}");
    let redirecting = raw.replace("/sites/", "/:w:/r/sites/") + "?web=1";
    for url in [sim.tenant.file(&raw).unwrap().web_url, sim.tenant.sharing_link(&raw), redirecting, raw] {
        assert_eq!(sim.get(PRIYA, &share(&url)).await.1["name"], TOUR_DOCUMENT, "{url}");
    }
    let (awkward, _) = sim.file(&library, "ä/50% #1.txt");
    assert_eq!(sim.get(MAYA, &share(&awkward)).await.1["name"], "50% #1.txt");
    let (_, root) = sim.get(MAYA, &share(&library)).await;
    assert!(text(&root["id"]).ends_with("6Y2GOVW7725BZO354PWSELRRZ"));
    assert_eq!(sim.get(MAYA, &share(&format!("{library}/missing.txt"))).await.0, 403);
    assert_eq!(sim.get(TOMAS, &share(&sim.tenant.onedrive_url(MAYA))).await.0, 403);

    let (_, site) = sim.get(MAYA, "/sites/contoso.sharepoint.localhost:/sites/policies").await;
    let (_, drives) = sim.get(MAYA, &format!("/sites/{}/drives", text(&site["id"]))).await;
    let by_path = format!("/drives/{}/root:/%C3%A4/50%25%20%231.txt", text(&drives["value"][0]["id"]));
    assert_eq!(sim.get(MAYA, &by_path).await.1["size"], 5);
}

#[tokio::test]
async fn checkout_cycle_makes_one_version_under_every_variation() {
    for (name, variation) in Switches::variations() {
        let sim = Sim::start().await;
        sim.tenant.switches(|switches| *switches = variation.clone());
        let (url, item) = sim.file(&sim.tenant.library_url(), "a.txt");
        let checkout = format!("{item}/checkout");
        assert_eq!(sim.post(PRIYA, &checkout, json!({})).await.0, 403, "{name}");
        assert_eq!(sim.post(MAYA, &checkout, json!({})).await.0, 204, "{name}");
        assert_eq!(sim.post(TOMAS, &checkout, json!({})).await.0, variation.checkout_conflict_status);
        let (_, probe) = sim.get(TOMAS, &format!("{item}?$select=eTag,publication")).await;
        assert_eq!(probe["publication"]["checkedOutBy"]["user"]["email"], MAYA, "{name}");
        let put = || sim.graph(MAYA, Method::PUT, &format!("{item}/content")).header("if-match", text(&probe["eTag"]));
        assert_eq!(send(put().body("second")).await.0, variation.replace_status, "{name}");
        assert_eq!(send(put().body("second")).await.0 == 412, !variation.put_ignores_if_match, "{name}");
        assert_eq!(sim.get(TOMAS, &item).await.1["size"], 5, "{name}");
        assert_eq!(sim.post(MAYA, &format!("{item}/checkin"), json!({"comment": "why"})).await.0, 204, "{name}");
        assert_eq!(sim.get(MAYA, &format!("{item}/versions")).await.1["value"][0]["id"], "1.1", "{name}");
        assert_eq!(sim.get(MAYA, &format!("{item}/listItem/fields")).await.1["_CheckinComment"], "why", "{name}");
        assert_eq!(sim.tenant.file(&url).unwrap().versions[1].bytes, b"second", "{name}");
        assert_eq!(sim.tenant.violations(), [""; 0], "{name}");
    }
}

#[tokio::test]
async fn library_settings_and_office_lock_hold_writes_back() {
    let sim = Sim::start().await;
    let settings = LibrarySettings { require_checkout: true, required_column: true, ..Default::default() };
    let library = sim.tenant.add_library("/sites/legal", "Cases", "Cases", settings);
    let (url, item) = sim.file(&library, "a.txt");
    let put = |path: String| send(sim.graph(MAYA, Method::PUT, &path).body("new"));
    assert_eq!(put(format!("{item}/content")).await.0, 423);
    let new = format!("/drives/{}/root:/new.txt:", sim.tenant.file(&url).unwrap().drive_id);
    assert_eq!(put(format!("{new}/content")).await.0, 201);
    assert_eq!(put(format!("{new}/content?@microsoft.graph.conflictBehavior=fail")).await.0, 409);
    assert_eq!(sim.get(TOMAS, &new).await.0, 404);
    assert_eq!(sim.post(MAYA, &format!("{new}/checkin"), json!({})).await.0, 400);
    send(sim.graph(MAYA, Method::PATCH, &format!("{new}/listItem/fields")).json(&json!({"Department": "Legal"}))).await;
    assert_eq!(sim.post(MAYA, &format!("{new}/checkin"), json!({})).await.0, 204);
    assert_eq!(sim.get(TOMAS, &new).await.0, 200);

    sim.tenant.outside(TOMAS, &url, Outside::OpenInOffice).unwrap();
    assert_eq!(send(sim.graph(MAYA, Method::DELETE, &item)).await.0, 423);
    sim.tenant.outside(TOMAS, &url, Outside::CloseInOffice).unwrap();
    assert_eq!(send(sim.graph(MAYA, Method::DELETE, &item)).await.0, 204);
    assert_eq!(sim.tenant.file(&url), None);
}

#[tokio::test]
async fn office_upload_changes_size_and_stays_searchable() {
    let sim = Sim::start().await;
    let url = format!("{}/{TOUR_DOCUMENT}", sim.tenant.library_url());
    let bytes = sim.tenant.file(&url).unwrap().versions.pop().unwrap().bytes;
    let (_, stored) = send(sim.graph(MAYA, Method::PUT, &format!("{}/content", share(&url))).body(bytes.clone())).await;
    assert_ne!(stored["size"], bytes.len());
    let library = sim.tenant.library_url();
    for (upn, query, total) in [
        (PRIYA, r#"("claims within 30 days") AND filetype:docx LastModifiedTime>=2020-01-01"#.into(), 1),
        (MAYA, format!(r#"(minibars OR catering) path:"{library}""#), 1),
        (MAYA, "Lisbon".into(), 1),
        (TOMAS, "Lisbon".into(), 0),
    ] {
        let request = json!({"requests": [{"entityTypes": ["driveItem"], "query": {"queryString": query}}]});
        let (_, found) = sim.post(upn, "/search/query", request).await;
        assert_eq!(found["value"][0]["hitsContainers"][0]["total"], total, "{query}");
    }
}
