// The storage and the redirect listener that the SDK leaves to an application. All of OAuth is the SDK's own.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type {
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";

export interface SignIn {
  provider: OAuthClientProvider;
  /** The query with which the browser comes back. */
  callback: Promise<URLSearchParams>;
}

export async function prepareSignIn(openBrowser: (url: URL) => void): Promise<SignIn> {
  const state = randomUUID();
  const { promise: callback, resolve, reject } = Promise.withResolvers<URLSearchParams>();
  const listener = createServer((request, response) => {
    const query = new URL(request.url ?? "", "http://127.0.0.1").searchParams;
    response.end("You can close this tab.");
    if (query.get("state") === state) resolve(query);
    else reject(new Error(`the callback has another state: ${query}`));
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");

  const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  // With no auth method named, the client is given a secret, whereas the Python SDK's client is public.
  const clientMetadata: OAuthClientMetadata = {
    client_name: "TypeScript SDK",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
  };
  let client: StoredOAuthClientInformation | undefined;
  let tokens: StoredOAuthTokens | undefined;
  let discovery: OAuthDiscoveryState | undefined;
  let verifier = "";

  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata,
    redirectToAuthorization: openBrowser,
    state: () => state,
    clientInformation: () => client,
    saveClientInformation(value) {
      client = value;
    },
    tokens: () => tokens,
    saveTokens(value) {
      tokens = value;
    },
    discoveryState: () => discovery,
    saveDiscoveryState(value) {
      discovery = value;
    },
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
  };
  return { provider, callback };
}
