/** No click that was meant for one page makes a decision on the next. */

const SETTLING_MS = 800;

/**
 * Lets the pointer reach the buttons under `root` only once it has stopped clicking. Keys need no
 * such wait, since the focus starts on no button that decides.
 * @param {HTMLElement} root
 */
export function settle(root) {
  const settled = new AbortController();
  let timer = 0;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      root.classList.remove("settling");
      settled.abort();
    }, SETTLING_MS);
  };
  root.classList.add("settling");
  addEventListener("pointerdown", wait, settled);
  wait();
}
