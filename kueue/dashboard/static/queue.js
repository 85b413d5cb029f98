// This module draws a page of a queue's waiting list. Forecasts take longer, so they are filled in when they come.

import { amounts, h, link, moment, number, table, titled } from "./dom.js";
import { live } from "./live.js";
import { notes } from "./policies.js";

const HEADINGS = ["#", "Job", "User", "Priority", "Asks for", "Since", "Why it waits", "Starts in"];
const keyOf = (item) => `${item.namespace}/${item.name}`;

export function queue(asked) {
  const name = asked.get("name") ?? "";
  const offset = Math.max(0, parseInt(asked.get("offset")) || 0);
  const cells = new Map();
  let items = [];
  let starts = {};

  function fillStarts() {
    for (const [key, cell] of cells) titled(cell, starts[key]?.long ?? "").textContent = starts[key]?.short ?? "…";
  }

  function drawList(reply) {
    items = reply.items;
    cells.clear();
    for (const item of items) cells.set(keyOf(item), h("td.tight.start"));
    fillStarts();
    const rows = items.map((item) => [...row(item, name), cells.get(keyOf(item))]);
    const heading = h("div.heading", h("h2", `${number(reply.total)} waiting`), pager(name, offset, reply));
    return [heading, table(HEADINGS, rows, "Nothing waits here.")];
  }

  function askedStarts() {
    const queues = new Set(items.map((item) => `${item.namespace}/${item.localQueue}`));
    return items.length && { queues: [...queues].join(" "), workloads: items.map(keyOf).join(" ") };
  }

  function takeStarts(reply) {
    starts = reply;
    fillStarts();
  }

  const isLocal = name.includes("/");
  return [
    h("h1", h("span.soft", isLocal ? "LocalQueue " : "ClusterQueue "), name),
    live("overview", {}, 5, ({ trees, localQueues }) => [!isLocal && feeders(localQueues, name), notesOf(trees, name)]),
    h("section.card", live("waiting", { queue: name, offset }, 2, drawList), live("starts", askedStarts, 3, takeStarts)),
  ];
}

function notesOf(nodes, name) {
  return nodes.map((each) => (each.kind !== "Cohort" && each.name === name ? notes(each) : notesOf(each.children, name)));
}

function feeders(localQueues, name) {
  const own = localQueues.filter((each) => each.clusterQueue === name);
  return h("nav", own.map((each) => link("queue", { name: each.name }, `${each.name} (${number(each.waiting)})`)));
}

function row(item, queueName) {
  const elsewhere = !queueName.includes("/") && h("div.soft", item.namespace);
  return [
    number(item.positionInClusterQueue + 1),
    [link("job", { name: keyOf(item) }, item.job || item.name), elsewhere],
    item.user,
    item.priority,
    amounts(item.requests),
    moment(item.created),
    [item.summary, item.shortfalls.map((each) => h("div.soft", `${each.missing} ${each.resource} short in ${each.flavor}`))],
  ];
}

function pager(name, offset, { total, page }) {
  const last = Math.max(0, Math.ceil(total / page) - 1) * page;
  const to = (label, target) => link("queue", { name, offset: Math.min(Math.max(target, 0), last) }, label);
  return h(
    "nav",
    offset > 0 && [to("First", 0), to("Previous", offset - page)],
    last > 0 && h("span.soft", `Page ${number(Math.floor(offset / page) + 1)} of ${number(last / page + 1)}`),
    offset < last && [to("Next", offset + page), to("Last", last)],
  );
}
