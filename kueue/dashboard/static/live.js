// Asking the local server, again and again while a part of the page is shown.

import { h, present } from "./dom.js";

async function ask(view, parameters, secret = localStorage.token) {
  const options = { headers: { Authorization: `Bearer ${secret}` } };
  const response = await fetch(`/api/${view}?${new URLSearchParams(parameters)}`, options).catch(() => {
    throw new Error("'kubectl kueue dashboard' is not running.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

// The address brings a token, or a ticket that buys one. Storage belongs to this one port.
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("ticket")) return;
  history.replaceState(null, "", "#/");
  const token = given.get("token") ?? (await ask("token", {}, given.get("ticket")).catch(() => ({}))).token;
  if (token) localStorage.token = token;
}

// An element that draws a view until it leaves the page. It keeps the last picture through an outage.
// `parameters` may be a function, which returns nothing while there is nothing to ask.
export function live(view, parameters, seconds, draw) {
  const trouble = h("p.error");
  const content = h("div");
  const element = h("div", trouble, content);
  let shown;
  trouble.role = "alert";

  async function refresh(asked) {
    try {
      const reply = await ask(view, asked);
      trouble.textContent = "";
      if (shown === JSON.stringify(reply)) return;
      shown = JSON.stringify(reply);
      content.replaceChildren(...present([draw(reply)]));
    } catch (error) {
      trouble.textContent = shown ? `Not up to date: ${error.message}` : error.message;
    }
  }

  async function follow() {
    if (!element.isConnected) return;
    const asked = !document.hidden && (typeof parameters === "function" ? parameters() : parameters);
    if (asked) await refresh(asked);
    setTimeout(follow, asked ? seconds * 1000 : 200);
  }

  setTimeout(follow);
  return element;
}
