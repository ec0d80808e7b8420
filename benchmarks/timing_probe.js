// A photodiode in software. At each change of screen it draws a new letter, and Chromium says when
// that letter was painted and presented. It reads none of the measured page's own times.
window.probe = {
  screens: [],
  presses_ms: [],
  onChange: () => {},

  watch(root, nameOfScreen) {
    new PerformanceObserver((list) => {
      for (const entry of list.getEntries()) {
        const screen = this.screens[entry.identifier];
        // As the task ends, Chromium reports the last letters a second time.
        if ("painted_ms" in screen) continue;
        Object.assign(screen, {
          painted_ms: performance.timeOrigin + entry.paintTime,
          presented_ms: performance.timeOrigin + entry.presentationTime,
        });
      }
    }).observe({ type: "element" });
    const pressed = (event) =>
      event.code === "KeyC" && this.presses_ms.push(performance.timeOrigin + event.timeStamp);
    addEventListener("keydown", pressed, true);
    const touched = (event) => this.presses_ms.push(performance.timeOrigin + event.timeStamp);
    addEventListener("touchstart", touched, true);
    new MutationObserver(() => {
      const name = nameOfScreen();
      if (name === this.screens.at(-1)?.name) return;
      const letter = Object.assign(document.createElement("div"), { textContent: "x" });
      letter.setAttribute("elementtiming", this.screens.push({ name }) - 1);
      letter.style.cssText = "position: fixed; top: 0; left: 0";
      document.documentElement.append(letter);
      // A letter that has gone by the time of its presentation is not reported.
      setTimeout(() => letter.remove(), 1000);
      this.onChange();
    }).observe(root, { childList: true, subtree: true });
  },

  until(screen, earlier = 0) {
    return new Promise((resolve) => {
      this.onChange = () => {
        if (this.screens.filter(({ name }) => name === screen).length > earlier) resolve();
      };
      this.onChange();
    });
  },

  // Half of the time in tasks of 5 to 30 ms, as a heavy browser extension might take.
  keepBusy() {
    const lengthMs = () => 5 + 25 * Math.random();
    const work = () => {
      const end = performance.now() + lengthMs();
      while (performance.now() < end);
      setTimeout(work, lengthMs());
    };
    work();
  },
};
