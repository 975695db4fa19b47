// The session stays in this tab's storage, which no other tab, port or site can read.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A status of 0 means that mcptack decide has ended. */
export async function api(path, body) {
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("session")}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Refusal(0, "mcptack decide is no longer running.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

export async function redeem(code) {
  sessionStorage.setItem("session", (await api("session", { code })).session);
}

export const hasSession = () => sessionStorage.getItem("session") !== null;
