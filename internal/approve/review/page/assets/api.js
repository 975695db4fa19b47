// Calls to mcptack. The session stays in this tab's storage, which no other tab, port or site can read.

/** The status of a call that got no answer, or only part of one. */
export const unanswered = 0;
export const needsCode = 401;
export const stale = 409;

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Posts the body, or gets the path if there is none. It throws a Refusal unless all went well. */
export async function api(path, body, signal) {
  const request = {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("session")}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal,
  };
  let response;
  let text;
  try {
    response = await fetch(`/api/${path}`, request);
    text = await response.text();
  } catch {
    throw new Refusal(unanswered, "mcptack did not answer.");
  }
  if (response.ok) return JSON.parse(text);
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : response.statusText);
}

export async function redeem(code) {
  const answer = await api("session", { code });
  sessionStorage.setItem("session", answer.session);
}

export const hasSession = () => sessionStorage.getItem("session") !== null;
