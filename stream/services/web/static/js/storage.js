// What the browser remembers. Where it blocks storage, a value lasts until the page is reloaded.

/** @param {() => Storage} open Even reaching for the storage can throw. */
function remembered(open) {
  /** @type {Map<string, string>} */
  const unsaved = new Map();
  return {
    /** @param {string} key */
    get(key) {
      try {
        return unsaved.get(key) ?? open().getItem(key);
      } catch {
        return null;
      }
    },
    /**
     * @param {string} key
     * @param {string} value
     */
    set(key, value) {
      try {
        open().setItem(key, value);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

export const inBrowser = remembered(() => localStorage);
export const inTab = remembered(() => sessionStorage);
