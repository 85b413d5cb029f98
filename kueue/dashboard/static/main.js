// This module shows the page that the address's fragment names.

import { present } from "./dom.js";
import { job } from "./job.js";
import { signIn } from "./live.js";
import { overview } from "./overview.js";
import { queue } from "./queue.js";

const PAGES = new Map([["#/queue", queue], ["#/job", job]]);

async function show() {
  await signIn();
  const [path, query] = location.hash.split("?");
  const asked = new URLSearchParams(query);
  document.title = [asked.get("name"), "Kueue"].filter(Boolean).join(" · ");
  document.querySelector("main").replaceChildren(...present((PAGES.get(path) ?? overview)(asked)));
}

addEventListener("hashchange", show);
show();
