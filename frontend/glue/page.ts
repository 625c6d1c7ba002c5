// Small services of the page itself.

export function applyTheme(): void {
  try {
    document.documentElement.dataset.theme = localStorage.getItem("pooldeck:theme") ?? "system";
  } catch {
    // Storage is blocked, so the system's theme stays.
  }
}

export async function copy(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
}

export function download(name: string, text: string): void {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(new Blob([text])),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

/** After a panic no Rust can run, so this builds its message by hand. */
export function crashed(cause: unknown): void {
  if (document.querySelector(".crash")) return;
  const make = <K extends keyof HTMLElementTagNameMap>(
    tag: K,
    textContent: string,
  ): HTMLElementTagNameMap[K] => Object.assign(document.createElement(tag), { textContent });
  const reload = Object.assign(make("button", "Reload"), {
    className: "primary",
    onclick: () => location.reload(),
  });
  const dialog = Object.assign(make("dialog", ""), {
    className: "crash",
    role: "alertdialog",
    ariaLabel: "Pooldeck stopped",
  });
  const advice = make(
    "p",
    "Nothing on this page is live any more. Your draft is saved, and comes back on reload.",
  );
  dialog.append(make("h2", "Pooldeck stopped"), advice, make("pre", String(cause)), reload);
  document.body.append(dialog);
  dialog.showModal();
}

/** Shows or hides the popover of `button`, anchored to it. */
export function showHint(button: HTMLButtonElement, force: boolean): void {
  const hint = button.popoverTargetElement as { togglePopover(options: object): void } | null;
  if (button.isConnected) hint?.togglePopover({ force, source: button });
}

/**
 * Calls back each time that `element` is near the viewport, until the returned function is called.
 */
export function nearViewport(element: Element, callback: () => void): () => void {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      callback();
      // Observing anew reports again if it is still near.
      observer.unobserve(element);
      observer.observe(element);
    },
    { rootMargin: "200px" },
  );
  observer.observe(element);
  return () => observer.disconnect();
}

/**
 * Whatever gets the focus is scrolled clear of `dock`. A `:has()` rule on the root could do this,
 * but then each element that comes or goes can have the whole page laid out anew.
 */
export function keepClearOf(dock: HTMLElement): void {
  new ResizeObserver(() => {
    const height = dock.offsetHeight;
    document.documentElement.style.scrollPaddingBottom = height ? `${height + 8}px` : "";
  }).observe(dock);
}

/** Arrow keys move the focus among the items of a menu or of the Node map. */
export function watchArrowKeys(): void {
  document.addEventListener("keydown", (event) => {
    const current = event.target as HTMLElement;
    const opened = current instanceof HTMLButtonElement ? current.popoverTargetElement : null;
    const group =
      current.closest("[data-arrows]") ??
      (opened?.matches("[data-arrows]:popover-open") ? opened : null);
    if (!group) return;
    const items = [...group.querySelectorAll<HTMLElement>("a[href], button")];
    const index = items.indexOf(current);
    const { left, top } = current.getBoundingClientRect();
    const inColumn = (item: HTMLElement): boolean => {
      const box = item.getBoundingClientRect();
      return box.top !== top && Math.abs(box.left - left) < 2;
    };
    const moves: Record<string, () => HTMLElement | undefined> = {
      ArrowRight: () => items[index + 1],
      ArrowLeft: () => items[index - 1],
      ArrowDown: () => items.slice(index + 1).find(inColumn) ?? items[index + 1],
      ArrowUp: () => items.slice(0, Math.max(index, 0)).findLast(inColumn) ?? items[index - 1],
      Home: () => items[0],
      End: () => items.at(-1),
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    move()?.focus();
  });
}

let focusedInPage: HTMLElement | undefined;

export function watchFocus(): void {
  document.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement && !target.closest("dialog, [popover]"))
      focusedInPage = target;
  });
}

/**
 * The browser does this for a dialog that is closed, but not for one that is removed or follows
 * another.
 */
export function restoreFocus(): void {
  setTimeout(
    () => document.activeElement === document.body && focusedInPage?.focus({ preventScroll: true }),
  );
}
