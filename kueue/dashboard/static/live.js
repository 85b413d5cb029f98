// This module polls the local server for as long as a part of the page is shown.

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

// The address holds a token, or a one-time ticket that is exchanged for one. Unlike a cookie, localStorage is
// private to this port.
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("ticket")) return;
  history.replaceState(null, "", "#/");
  const token = given.get("token") ?? (await ask("token", {}, given.get("ticket")).catch(() => ({}))).token;
  if (token) localStorage.token = token;
}

// Return an element that draws a view until it leaves the page. It keeps its last content during an outage.
// `parameters` may be a function, which returns nothing while there is nothing to ask.
export function live(view, parameters, seconds, draw) {
  const problem = h("p.error");
  const content = h("div");
  const element = h("div", problem, content);
  let shown;
  problem.role = "alert";

  async function refresh(asked) {
    try {
      const reply = await ask(view, asked);
      problem.textContent = "";
      if (shown === JSON.stringify(reply)) return;
      shown = JSON.stringify(reply);
      content.replaceChildren(...present([draw(reply)]));
    } catch (error) {
      problem.textContent = shown ? `Not up to date: ${error.message}` : error.message;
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
