// Only compiled, as an ES module and as CommonJS, against the installed package.

import { Earmark, type Reservation } from "@earmark/client";

export async function use(earmark = new Earmark({ url: "http://127.0.0.1:8080" })): Promise<unknown[]> {
  const answer = await earmark.tryCall("reserve", { body: { id: "o", buyer: "u", lines: [{ sku: "A" }] } });
  if (!answer.ok) return answer.refusal.code === "sold_out" ? answer.refusal.lines.map((line) => line.held) : [];
  const paid: Reservation = await earmark.call("confirm", { path: { id: answer.data.id }, body: { payment: "p" } });
  const shipped: Reservation = await earmark.call("fulfill", { path: { id: paid.id } });
  const imported = await earmark.call("import_stock", { body: await earmark.call("export_stock") });

  const figures: number[] = [];
  for await (const item of earmark.list("list_items")) figures.push(item.available);
  await earmark.follow("erp", (event) => event.type === "earmark.stock.adjusted" && figures.push(event.data.delta));

  // @ts-expect-error: the path is required.
  await earmark.call("confirm");
  // @ts-expect-error: there is no such field.
  await earmark.call("reserve", { body: { lines: [], byer: "u" } });
  // @ts-expect-error: it is no list.
  earmark.list("get_me");
  return [shipped, imported, figures];
}
