// Who is signed in. The key lasts as long as the tab.

const STORED_AS = "earmark.key";

/** @type {Record<"steer" | "stock" | "release" | "orders", Role[]>} */
const ALLOWED = {
  steer: ["admin"],
  stock: ["admin", "stock"],
  release: ["admin", "checkout"],
  orders: ["admin", "checkout", "stock"],
};

/** @type {Role} */
let role = "read";
let shop = "";
let actor = "";

export const shopName = () => shop;

/** Whether the ledger's actor is this key. @param {string | null} name */
export const isOwnActor = (name) => name === actor;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

/** @param {string} key @param {Me} me */
export function signIn(key, me) {
  sessionStorage.setItem(STORED_AS, key);
  ({ role, shop } = me);
  actor = `key:${me.name}/${me.id}`;
}

/** @param {string} [reason] */
export function signOut(reason) {
  if (storedKey() === null) return;
  sessionStorage.removeItem(STORED_AS);
  dispatchEvent(new CustomEvent("signed-out", { detail: reason }));
}

/** Decides only what the page offers: the API checks for itself. @param {keyof typeof ALLOWED} action */
export const can = (action) => ALLOWED[action].includes(role);
