//! Metadata, registration, codes, rotation and revocation.

use ms365_mcp::{
    base::clock::{DAY_MS, HOUR_MS},
    cli::client::{REDIRECT_URI, browser, query_value},
};
use serde_json::{Value, json};

use crate::support::{
    App, assert_has, header,
    oauth::{Flow, Tokens, VERIFIER, assert_refused, location, register, status_and_json},
};

async fn document(app: &App, path: &str) -> Value {
    browser()
        .get(app.url(path))
        .header("host", "gw.localhost")
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .json()
        .await
        .unwrap()
}

#[tokio::test]
async fn every_advertised_url_derives_from_the_public_url_with_its_prefix() {
    let app = App::start(&["--public-url", "https://GW.localhost/ms365/"]).await;
    let base = "https://gw.localhost/ms365";
    // Whether the proxy strips the prefix or not.
    for prefix in ["", "/ms365"] {
        let refused = browser().post(app.url(&format!("{prefix}/mcp"))).body("not json").send().await.unwrap();
        let expected =
            format!(r#"Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp", scope="mcp""#);
        assert_eq!((refused.status().as_u16(), header(&refused, "www-authenticate")), (401, expected.as_str()));
    }
    for path in [
        "/ms365/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource/ms365/mcp",
        "/.well-known/oauth-protected-resource",
    ] {
        let resource = document(&app, path).await;
        assert_eq!(
            (&resource["resource"], &resource["authorization_servers"]),
            (&json!(format!("{base}/mcp")), &json!([base]))
        );
    }
    for path in [
        "/.well-known/oauth-authorization-server/ms365",
        "/.well-known/openid-configuration/ms365",
        "/ms365/.well-known/openid-configuration",
    ] {
        let server = document(&app, path).await;
        assert_eq!((&server["issuer"], &server["code_challenge_methods_supported"]), (&json!(base), &json!(["S256"])));
        for endpoint in ["authorization", "token", "registration", "revocation"] {
            assert!(server[format!("{endpoint}_endpoint")].as_str().unwrap().starts_with(&format!("{base}/")));
        }
    }
    let page = Flow::new(&app).await.authorize(&[]).await;
    let cookie = header(&page, "set-cookie").to_owned();
    assert!(
        ["__Host-", "Secure", "HttpOnly", "SameSite=Lax", "Path=/"].iter().all(|part| cookie.contains(part)),
        "{cookie}"
    );
    assert_has(&page.text().await.unwrap(), &format!("action=\"{base}/oauth/consent\""));
}

#[tokio::test]
async fn real_clients_register_and_keep_only_the_redirects_that_are_allowed() {
    let app = App::start(&["--allowed-redirect-uris", "http://webui.internal:8080/oauth/clients/*,myapp://done"]).await;
    for uri in [
        "https://claude.ai/api/mcp/auth_callback",
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://chatgpt.com/connector/oauth/abc",
        "https://global.consent.azure-apim.net/redirect/my-connector",
        "http://[::1]:6274/oauth/callback",
        "http://webui.internal:8080/oauth/clients/mcp:m365/callback",
        "myapp://done",
    ] {
        let metadata = json!({"redirect_uris": ["https://other.example/cb", uri], "grant_types": ["authorization_code", "implicit"], "unknown": 1});
        let (status, client) = register(&app, metadata).await;
        assert_eq!(
            (status, &client["redirect_uris"], &client["token_endpoint_auth_method"]),
            (201, &json!([uri]), &json!("client_secret_basic"))
        );
        assert!(client["client_secret"].is_string());
    }
    for uri in [
        "https://other.example/cb",
        "javascript:alert(1)//localhost",
        "data://localhost/x",
        "http://localhost.other.example/",
        "http://localhost@other.example/",
        "http://localhost/cb#fragment",
        "https://chatgpt.com/connector/oauth/../../share",
        "https://chatgpt.com/connector/oauth/%2E%2e/x",
        "https://chatgpt.com/connector/oauth/a\\..\\..\\x",
        "https://claude.ai/api/mcp/auth_callback/more",
    ] {
        let (status, refusal) = register(&app, json!({"redirect_uris": [uri]})).await;
        assert_has(refusal["error_description"].as_str().unwrap(), "--allowed-redirect-uris");
        assert_refused((status, refusal), 400, "invalid_redirect_uri");
    }
    for metadata in
        [json!({}), json!([]), json!({"redirect_uris": [REDIRECT_URI], "grant_types": ["client_credentials"]})]
    {
        assert_refused(register(&app, metadata).await, 400, "invalid_client_metadata");
    }
}

#[tokio::test]
async fn a_client_stays_only_if_someone_signs_in_with_it() {
    let app = App::start(&[]).await;
    let (used, unused) = (Flow::new(&app).await, Flow::new(&app).await);
    used.sign_in(0).await;
    app.world.advance_ms(400 * DAY_MS);
    app.store.sweep().await.unwrap();
    assert_eq!(used.authorize(&[]).await.status(), 200);
    let page = unused.authorize(&[]).await;
    assert_eq!(page.status(), 400);
    assert_has(&page.text().await.unwrap(), "invalid_client");
}

#[tokio::test]
async fn a_pre_registered_client_needs_its_secret_and_no_dynamic_registration() {
    let clients = json!([{"client_id": "web ui", "client_name": "Web UI", "client_secret": "s+cret", "redirect_uris": [REDIRECT_URI, "https://chat.example/cb"]}]);
    let app = App::start(&["--no-dynamic-registration", "--oauth-clients", &clients.to_string()]).await;
    assert_eq!(browser().post(app.url("/register")).json(&json!({})).send().await.unwrap().status(), 404);
    let flow = Flow::of_client(&app, "web ui");
    assert_eq!(flow.authorize(&[("redirect_uri", "https://chat.example/cb")]).await.status(), 200);
    let code = flow.code(0).await;
    assert_refused(flow.redeem(&code).await, 401, "invalid_client");
    let tokens = Tokens::of(flow.redeem_with(&code, &[("code_verifier", VERIFIER), ("client_secret", "s+cret")]).await);
    let refresh = browser().post(app.url("/token")).basic_auth("web%20ui", Some("s%2Bcret"));
    let refreshed =
        refresh.form(&[("grant_type", "refresh_token"), ("refresh_token", &tokens.refresh)]).send().await.unwrap();
    assert_eq!(header(&refreshed, "cache-control"), "no-store");
    assert_eq!(status_and_json(refreshed).await.1["expires_in"], 3600);
}

#[tokio::test]
async fn a_bad_authorization_request_goes_back_only_to_a_registered_redirect() {
    let app = App::start(&[]).await;
    let flow = Flow::new(&app).await;
    for change in [
        ("client_id", "nobody"),
        ("redirect_uri", "http://127.0.0.1/other"),
        ("redirect_uri", "http://127.0.0.1/x/../callback"),
    ] {
        let page = flow.authorize(&[change]).await;
        assert_eq!((page.status().as_u16(), page.headers().get("location")), (400, None));
    }
    for (change, error) in [
        (("code_challenge", ""), "invalid_request"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
    ] {
        let back = location(&flow.authorize(&[change]).await);
        assert_eq!(
            ["error", "state", "iss"].map(|name| query_value(&back, name).unwrap()),
            [error, "a b&c", &app.base]
        );
    }
    let resource = format!("{}/mcp/", app.base);
    let mut lenient = flow.authorize_url(&[("redirect_uri", "")]);
    lenient.query_pairs_mut().extend_pairs([
        ("redirect_uri", ""),
        ("resource", ""),
        ("resource", &resource),
        ("resource", &resource),
    ]);
    assert_eq!(flow.get(lenient).await.status(), 200);
    for change in [
        ("resource", resource.as_str()),
        ("scope", "openid email"),
        ("redirect_uri", "http://127.0.0.1:3118/callback"),
        ("redirect_uri", ""),
    ] {
        assert_eq!(flow.authorize(&[change]).await.status(), 200, "{change:?}");
    }
}

#[tokio::test]
async fn a_code_is_bound_to_its_client_verifier_and_redirect_and_works_once() {
    let app = App::start(&[]).await;
    let flow = Flow::new(&app).await;
    let back = flow.walk(0).await.unwrap();
    assert_eq!(["state", "iss"].map(|name| query_value(&back, name).unwrap()), ["a b&c", &app.base]);
    let (code, verifier) = (query_value(&back, "code").unwrap(), ("code_verifier", VERIFIER));
    assert_refused(Flow::new(&app).await.redeem(&code).await, 400, "invalid_grant");
    assert_refused(flow.redeem_with(&code, &[("code_verifier", "another")]).await, 400, "invalid_grant");
    assert_refused(
        flow.redeem_with(&code, &[verifier, ("redirect_uri", "http://127.0.0.1/x")]).await,
        400,
        "invalid_grant",
    );
    assert_refused(flow.redeem_with(&code, &[verifier, ("resource", &app.base)]).await, 400, "invalid_target");
    let tokens = Tokens::of(flow.redeem(&code).await);
    assert_eq!(tokens.caller(&app).ping().await.status(), 200);
    assert_refused(flow.redeem(&code).await, 400, "invalid_grant");
    assert_eq!(tokens.caller(&app).ping().await.status(), 401);

    let late = flow.code(0).await;
    app.world.advance_ms(61_000);
    assert_refused(flow.redeem(&late).await, 400, "invalid_grant");
}

#[tokio::test]
async fn only_a_live_access_token_for_this_resource_is_a_bearer() {
    let app = App::start(&[]).await;
    let flow = Flow::new(&app).await;
    let tokens = flow.sign_in(0).await;
    assert_eq!(app.with_bearer(&tokens.refresh).ping().await.status(), 401);
    assert_refused(flow.refresh(&tokens.access).await, 400, "invalid_grant");
    let in_query = browser().post(app.url(&format!("/mcp?access_token={}", tokens.access))).send().await.unwrap();
    assert_eq!(in_query.status(), 401);
    let other_resource = app.world.start(&["--public-url", "https://other.localhost"]).await;
    assert_eq!(tokens.caller(&other_resource).ping().await.status(), 401);

    assert_eq!(tokens.caller(&app).ping().await.status(), 200);
    app.world.advance_ms(HOUR_MS);
    assert_has(header(&tokens.caller(&app).ping().await, "www-authenticate"), "error=\"invalid_token\"");
}

#[tokio::test]
async fn racing_refreshes_get_one_pair_and_a_late_reuse_ends_the_grant() {
    let app = App::start(&[]).await;
    let replica = app.world.start(&["--public-url", &app.base]).await;
    let flow = Flow::new(&app).await;
    let (first, elsewhere) = (flow.sign_in(0).await, Flow::of_client(&replica, &flow.client_id));
    assert_refused(Flow::new(&app).await.refresh(&first.refresh).await, 400, "invalid_grant");
    let racers = [&flow, &elsewhere, &flow, &elsewhere].map(|flow| flow.refresh(&first.refresh));
    let pairs: Vec<_> = futures_util::future::join_all(racers).await.into_iter().map(Tokens::of).collect();
    assert!(pairs.iter().all(|pair| pair.refresh == pairs[0].refresh
        && pair.access == pairs[0].access
        && pair.refresh != first.refresh));
    pairs[0].caller(&replica).status().await;

    app.world.advance_ms(61_000);
    assert_refused(flow.refresh(&first.refresh).await, 400, "invalid_grant");
    assert_refused(flow.refresh(&pairs[0].refresh).await, 400, "invalid_grant");
    assert_eq!(pairs[0].caller(&replica).ping().await.status(), 401);
}

#[tokio::test]
async fn a_refresh_token_lasts_thirty_days_from_its_last_use() {
    let app = App::start(&[]).await;
    let flow = Flow::new(&app).await;
    let mut tokens = flow.sign_in(0).await;
    for _ in 0..4 {
        app.world.advance_ms(29 * DAY_MS);
        app.store.sweep().await.unwrap();
        tokens = Tokens::of(flow.refresh(&tokens.refresh).await);
        tokens.caller(&app).on("sp_list", &app.tenant.library_url()).await;
    }
    app.world.advance_ms(31 * DAY_MS);
    assert_refused(flow.refresh(&tokens.refresh).await, 400, "invalid_grant");
}

#[tokio::test]
async fn revoking_either_token_deletes_the_grant_and_its_entra_tokens() {
    let app = App::start(&[]).await;
    let flow = Flow::new(&app).await;
    assert_eq!(flow.post("/revoke", &[("token", "unknown")]).await.status(), 200);
    for by_refresh_token in [true, false] {
        let tokens = flow.sign_in(0).await;
        let form = [("token", if by_refresh_token { tokens.refresh.as_str() } else { &tokens.access })];
        Flow::new(&app).await.post("/revoke", &form).await;
        assert_eq!(tokens.caller(&app).ping().await.status(), 200);
        assert_eq!(flow.post("/revoke", &form).await.status(), 200);
        assert_eq!(tokens.caller(&app).ping().await.status(), 401);
        assert_refused(flow.refresh(&tokens.refresh).await, 400, "invalid_grant");
    }
    let left: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM records WHERE owner IS NOT NULL")
        .fetch_one(&app.world.database().await)
        .await
        .unwrap();
    assert_eq!(left, 0);
}
