/** How buttons take touches and clicks while the visitor steers. */

const TAP_PIXELS = 12; // a finger that moves further is scrolling

/** Makes buttons answer a second finger, and keeps the keyboard's focus free for steering. */
export function handleTaps() {
  // Browsers make no click of a tap while another finger is down, as on the joystick.
  /** @type {Map<number, Touch>} */
  const starts = new Map();
  addEventListener("touchstart", ({ changedTouches }) => {
    for (const touch of changedTouches) starts.set(touch.identifier, touch);
  });
  addEventListener("touchend", (event) => {
    for (const { identifier, target, clientX, clientY } of event.changedTouches) {
      const start = starts.get(identifier);
      const moved = start ? Math.hypot(clientX - start.clientX, clientY - start.clientY) : Infinity;
      const button = target instanceof Element && target.closest("button");
      starts.delete(identifier);
      if (!button || moved > TAP_PIXELS || !event.cancelable) continue;
      event.preventDefault();
      button.click();
    }
  });

  // A field that kept the focus would take W, A, S and D, and a button would take the space bar.
  addEventListener("pointerdown", ({ target }) => {
    const field = document.activeElement;
    if (field instanceof HTMLInputElement && field !== target && !field.form) field.blur();
  });
  addEventListener("mousedown", (event) => {
    if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
  });
}
