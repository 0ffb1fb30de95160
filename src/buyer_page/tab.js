// What a tab keeps over a reload, and tells the buyer's other tabs.

/** Names what belongs to one buyer in one sale. @param {import("./shop.js").Pass} pass */
export const keyOf = ({ earmark_url, sale, buyer }) => JSON.stringify(["earmark", earmark_url, sale, buyer]);

export class Tab {
  #key;
  #others;

  /** @param {import("./shop.js").Pass} pass @param {() => void} onNews another tab has seen a reservation change */
  constructor(pass, onNews) {
    this.#key = keyOf(pass);
    this.#others = new BroadcastChannel(this.#key);
    this.#others.addEventListener("message", onNews);
  }

  tellOthers() {
    this.#others.postMessage(null);
  }

  // A browser may forbid storage. Then a reload forgets the choice.
  loadChoice() {
    try {
      return sessionStorage.getItem(this.#key) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** @param {string} sku */
  saveChoice(sku) {
    try {
      sessionStorage.setItem(this.#key, sku);
    } catch {}
  }
}
