use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tenant_sim::{Effect, Fault};
use tokio::time::timeout;

use crate::harness::*;

#[tokio::test]
async fn paging_reaches_every_child_across_empty_pages() {
    let sim = Sim::start().await;
    sim.tenant.switches(|switches| (switches.page_size, switches.empty_pages) = (2, true));
    let (_, root) =
        sim.get(MAYA, &format!("{}?$expand=children($select=name)", share(&sim.tenant.library_url()))).await;
    let (mut next, mut seen) = (root["children@odata.nextLink"].clone(), 0);
    while let Some(link) = next.as_str() {
        let (_, page) = send(sim.http.get(link).bearer_auth(sim.tenant.graph_token(MAYA))).await;
        seen += page["value"].as_array().unwrap().len();
        next = page["@odata.nextLink"].clone();
    }
    assert_eq!(root["folder"]["childCount"], seen);
}

#[tokio::test]
async fn serial_batch_redirects_and_stops_at_a_failure() {
    let sim = Sim::start().await;
    sim.tenant.switches(|switches| switches.shuffle_batch_answers = false);
    let (_, item) = sim.file(&sim.tenant.library_url(), "a.txt");
    let mut batch = json!({"requests": [
        {"id": "1", "method": "POST", "url": format!("{item}/checkout"), "headers": {"Content-Type": "application/json"}, "body": {}},
        {"id": "2", "method": "GET", "url": format!("{item}/content"), "dependsOn": ["1"]},
    ]});
    sim.tenant.inject(Fault::on("POST", "/checkout", Effect::Throttle { status: 429, retry_after_s: 7 }).user(MAYA));
    let (_, throttled) = sim.post(MAYA, "/$batch", batch.clone()).await;
    assert_eq!(throttled["responses"][0]["headers"]["Retry-After"], "7");
    assert_eq!(Vec::from_iter(sim.tenant.requests().iter().map(|request| request.status)), [200, 429, 424]);

    let (_, done) = sim.post(MAYA, "/$batch", batch.clone()).await;
    let download = text(&done["responses"][1]["headers"]["Location"]);
    assert_eq!(sim.http.get(download).send().await.unwrap().text().await.unwrap(), "first");
    assert_eq!(send(sim.http.get(download).bearer_auth("any")).await.0, 401);
    batch["requests"].as_array_mut().unwrap().push(json!({"id": "3", "method": "GET", "url": "/me"}));
    assert_eq!(sim.post(MAYA, "/$batch", batch).await.0, 400);
    assert_eq!(sim.get(MAYA, "/me/unknown").await.0, 400);
    assert_eq!(sim.tenant.violations().len(), 3);
}

#[tokio::test]
async fn upload_session_takes_fragments_in_order() {
    let sim = Sim::start().await;
    let (url, item) = sim.file(&sim.tenant.library_url(), "a.bin");
    let create = format!("{item}/createUploadSession");
    let (_, session) = sim.post(MAYA, &create, json!({})).await;
    assert_eq!(sim.post(MAYA, &create, json!({})).await.0, 409);
    for (range, length, status) in [("0-327679", 327_680, 202), ("0-327679", 327_680, 416), ("327680-327680", 1, 200)] {
        let put = sim.http.put(text(&session["uploadUrl"])).header("content-range", format!("bytes {range}/327681"));
        assert_eq!(send(put.body(vec![7; length])).await.0, status);
    }
    assert_eq!(sim.tenant.file(&url).unwrap().versions[1].bytes, vec![7; 327_681]);
}

#[tokio::test]
async fn connection_faults_differ_in_what_is_applied() {
    let sim = Sim::start().await;
    let (url, item) = sim.file(&sim.tenant.library_url(), "a.txt");
    for (effect, versions) in [(Effect::Disconnect, 1), (Effect::AppliedThenLost, 2)] {
        sim.tenant.inject(Fault::on("PUT", "/content", effect));
        assert!(sim.graph(MAYA, Method::PUT, &format!("{item}/content")).body("x").send().await.is_err());
        assert_eq!(sim.tenant.file(&url).unwrap().versions.len(), versions);
    }
    sim.tenant.inject(Fault::on("GET", "/me", Effect::StallBody).after(1));
    assert_eq!(sim.get(MAYA, "/me").await.1["userPrincipalName"], MAYA);
    let stalled = sim.graph(MAYA, Method::GET, "/me").send().await.unwrap();
    assert!(timeout(Duration::from_millis(100), stalled.bytes()).await.is_err());
}

#[tokio::test]
async fn servers_stop_with_the_tenant() {
    let Sim { tenant, http } = Sim::start().await;
    let url = format!("{}/v1.0/me", tenant.graph_url());
    assert_eq!(send(http.get(&url)).await.0, 401);
    drop(tenant);
    let stopped = async { while http.get(&url).send().await.is_ok() {} };
    assert!(timeout(Duration::from_secs(5), stopped).await.is_ok());
}
