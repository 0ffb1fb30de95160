// Makes and mends webhooks.

import { get, route, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { href } from "../lib/links.js";
import { detailOf } from "../lib/refusals.js";
import { button, field, textInput, typed } from "./controls.js";
import { ask } from "./dialog.js";
import { blame, named } from "./field-errors.js";
import { toast } from "./notices.js";
import { askToDelete } from "./removal.js";

/** @param {Partial<Webhook>} webhook */
function settingFields({ url, types, description }) {
  const inputs = named({
    url: textInput({ type: "url", required: true, maxlength: 2000, value: url }),
    types: textInput({ value: types?.join(", "), placeholder: "earmark.reservation.*" }),
    description: textInput({ maxlength: 1000, value: description }),
  });
  blame(inputs.url, (error) => /\burl\b|address/i.test(detailOf(error)));
  const elements = [
    field("URL", inputs.url, url?.includes("***") ? "To change it, give it whole, with what *** hides." : undefined),
    field("Event types (optional)", inputs.types, "With commas between them. Empty: all."),
    field("Description (optional)", inputs.description),
  ];
  function changes() {
    const values = {
      url: typed(inputs.url),
      types: inputs.types.value.match(/[^\s,]+/g),
      description: typed(inputs.description) ?? null,
    };
    /** @type {Record<string, HTMLInputElement>} */
    const byName = inputs;
    return Object.fromEntries(
      Object.entries(values).filter(([name]) => byName[name]?.value !== byName[name]?.defaultValue),
    );
  }
  return { elements, changes };
}

/** Earmark shows a secret only when it is made. @param {Webhook} webhook */
export const secretNotice = ({ url, secret }) => [
  h("p", {}, `Copy this signing secret to the receiver at ${url}. It is shown only now.`),
  h("p", {}, h("code", {}, secret)),
];

/** @param {(webhook: Webhook) => void} onMade */
export function newWebhook(onMade) {
  const { elements, changes } = settingFields({});
  ask({
    title: "New webhook",
    text: "It gets the events from now on.",
    fields: elements,
    submit: "Add the webhook",
    async run(key) {
      onMade(await send("POST", "webhooks", changes(), key));
      return "The webhook is added.";
    },
  });
}

/** @param {Webhook} webhook @param {() => void} refresh */
function edit(webhook, refresh) {
  const { elements, changes } = settingFields(webhook);
  ask({
    title: "Edit the webhook",
    text: "What still waits goes to the new URL.",
    fields: elements,
    submit: "Save",
    async run() {
      await send("PATCH", route`webhooks/${webhook.id}`, changes());
      refresh();
      return `The webhook is changed.${webhook.enabled ? "" : " Enable it to go on."}`;
    },
  });
}

/** @param {Webhook} webhook @param {(webhook: Webhook) => void} onRotated */
function rotate({ id }, onRotated) {
  ask({
    title: "Make a new secret?",
    text: "The present one goes on signing beside it for a day.",
    submit: "Make it",
    async run(key) {
      onRotated(await send("POST", route`webhooks/${id}/rotate-secret`, {}, key));
      return "The secret is made.";
    },
  });
}

/** @param {Webhook} webhook @param {() => void} refresh */
async function dropDead({ id }, refresh) {
  /** @type {List<DeadDelivery>} */
  const { data } = await get(route`webhooks/${id}/dead-deliveries`, { limit: 1000 });
  ask({
    title: `Drop ${counted(data.length, "event")}?`,
    text: "This is final. The webhook will never get them.",
    submit: "Drop them",
    tone: "danger",
    async run() {
      await send("POST", route`webhooks/${id}/dead-deliveries/drop`, { positions: data.map((dead) => dead.position) });
      refresh();
      return "They are dropped.";
    },
  });
}

/** Without positions, those that were given up on. @param {string} id @param {() => void} refresh @param {number[]} [positions] */
export async function resend(id, refresh, positions) {
  const { queued } = await send("POST", route`webhooks/${id}/resend`, { positions });
  refresh();
  toast(`${counted(queued, "event")} will be sent again.`);
}

/** @param {string} id @param {boolean} enabled @param {string} done @param {() => void} refresh */
async function setEnabled(id, enabled, done, refresh) {
  await send("PATCH", route`webhooks/${id}`, { enabled });
  refresh();
  toast(done);
}

/** What gets a webhook's events through. @param {Webhook} webhook @param {() => void} refresh */
export function remedies(webhook, refresh) {
  const { id, enabled, state, retrying, dead } = webhook;
  const enable = () => setEnabled(id, true, "The webhook goes on where it stopped.", refresh);
  const retry = () => setEnabled(id, true, "What waits is being tried now.", refresh);
  return [
    !enabled && button("Enable", enable, { tone: "primary" }),
    enabled && (retrying > 0 || state === "failing") && button("Retry now", retry),
    dead > 0 && button("Send again", () => resend(id, refresh)),
    dead > 0 && button("Drop", () => dropDead(webhook, refresh), { tone: "warning" }),
  ];
}

/** @param {Webhook} webhook @param {() => void} refresh @param {(webhook: Webhook) => void} onRotated */
export function webhookActions(webhook, refresh, onRotated) {
  const { id, enabled } = webhook;
  async function test() {
    await send("POST", route`webhooks/${id}/test`);
    refresh();
    toast("A test event is on its way. It will show among the attempts.");
  }
  const text = "This is final. What waits for it is never sent.";
  const onGone = () => location.replace(href("webhooks"));
  const remove = () => askToDelete({ noun: "webhook", name: id, path: route`webhooks/${id}`, text, onGone });
  return [
    remedies(webhook, refresh),
    button("Edit", () => edit(webhook, refresh)),
    enabled && button("Test", test),
    enabled && button("Disable", () => setEnabled(id, false, "Its events wait until you enable it.", refresh)),
    button("New secret", () => rotate(webhook, onRotated)),
    button("Delete", remove, { tone: "warning" }),
  ];
}
