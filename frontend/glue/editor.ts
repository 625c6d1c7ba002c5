// CodeMirror, loaded on demand. It knows nothing of Node Pools: Rust answers every question through
// the hooks.

import {
  autocompletion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { type ChangeSpec, Transaction } from "@codemirror/state";
import { EditorView, hoverTooltip, type Tooltip } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";

/** `changed` gets the whole text; `complete` and `explain` get the text before a position. */
export type Hooks = (question: "changed" | "complete" | "explain", text: string) => string;

interface Remark {
  severity: "error" | "warning";
  message: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
  fix: { label: string; text: string } | null;
}

const highlighting = HighlightStyle.define([
  { tag: tags.definition(tags.propertyName), color: "var(--accent-text)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.string, color: "var(--text)" },
]);

/**
 * Left to itself, Chromium does this with inline styles, which the Content-Security-Policy refuses.
 */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), {
    userEvent: "input.type",
    scrollIntoView: true,
  });
  return true;
}

/** A line that both texts have, near the middle of `old`, as its offset in each. */
function commonLine(old: string, next: string): [number, number] | undefined {
  const inNext = new Map([...next.matchAll(/\n.+(?=\n)/g)].map((line) => [line[0], line.index]));
  const common = [...old.matchAll(/\n.+(?=\n)/g)].filter((line) => inNext.has(line[0]));
  const middle = common[common.length >> 1];
  return middle && [middle.index, inNext.get(middle[0]) ?? 0];
}

/** `old` starts at `offset` of the document. Whatever lies between two changes is left alone. */
function changesBetween(old: string, next: string, offset = 0): ChangeSpec[] {
  if (old === next) return [];
  const shorter = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === next[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const removed = old.slice(head, old.length - tail);
  const insert = next.slice(head, next.length - tail);
  const from = offset + head;
  const split = commonLine(removed, insert);
  if (!split) return [{ from, to: from + removed.length, insert }];
  return [
    ...changesBetween(removed.slice(0, split[0] + 1), insert.slice(0, split[1] + 1), from),
    ...changesBetween(removed.slice(split[0] + 1), insert.slice(split[1] + 1), from + split[0] + 1),
  ];
}

export class Editor {
  private readonly view: EditorView;
  private settingText = false;

  constructor(
    parent: HTMLElement,
    label: string,
    private readonly hooks: Hooks,
  ) {
    this.view = new EditorView({
      parent,
      extensions: [
        basicSetup,
        yaml(),
        lintGutter(),
        syntaxHighlighting(highlighting),
        autocompletion({ override: [(context) => this.complete(context)], icons: false }),
        hoverTooltip((_, position) => this.explain(position)),
        EditorView.lineWrapping,
        EditorView.cspNonce.of(document.documentElement.dataset.nonce ?? ""),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        // The page reads dropped files itself, in any encoding.
        EditorView.domEventHandlers({
          drop: (event) => Boolean(event.dataTransfer?.files.length),
          beforeinput: typeOverSelection,
        }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged && !this.settingText) hooks("changed", update.state.doc.toString());
        }),
      ],
    });
  }

  /** Replaces only the parts that differ, so that the cursor and the undo history stay. */
  show(text: string, canBeUndone: boolean): void {
    const [old, next] = [this.view.state.doc.toString(), text.replace(/\r\n?/g, "\n")];
    if (old !== next) {
      this.settingText = true;
      this.view.dispatch({
        changes: changesBetween(old, next),
        annotations: Transaction.addToHistory.of(canBeUndone && old !== ""),
      });
      this.settingText = false;
    }
  }

  /** Underlines the remarks, which must be of the text that is shown. */
  mark(remarksJson: string): void {
    const remarks: Remark[] = JSON.parse(remarksJson);
    const diagnostics = remarks.map((remark) => this.diagnostic(remark));
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  /** Puts the cursor on a remark, and applies its fix if asked to. */
  visit(remarkJson: string, applyFix: boolean): void {
    const remark: Remark = JSON.parse(remarkJson);
    const { from, to } = this.diagnostic(remark);
    const changes = applyFix && remark.fix ? { from, to, insert: remark.fix.text } : [];
    this.view.dispatch({ changes, selection: { anchor: from }, scrollIntoView: true });
    this.view.focus();
  }

  destroy(): void {
    this.view.destroy();
  }

  private diagnostic({ severity, message, fix, ...place }: Remark): Diagnostic {
    const apply = (view: EditorView, from: number, to: number): void =>
      view.dispatch({ changes: { from, to, insert: fix?.text } });
    const [from, to] = [
      this.offset(place.line, place.column),
      this.offset(place.endLine, place.endColumn),
    ];
    return {
      from,
      to: Math.max(from, to),
      severity,
      message,
      actions: fix ? [{ name: fix.label, apply }] : [],
    };
  }

  /** Rust counts characters, CodeMirror UTF-16 units. */
  private offset(line: number, column: number): number {
    const { from, text } = this.view.state.doc.line(Math.min(line, this.view.state.doc.lines));
    return from + [...text].slice(0, column - 1).join("").length;
  }

  private complete(context: CompletionContext): CompletionResult | null {
    const word = context.matchBefore(/[\w./-]*/);
    if (!word || (/^-?$/.test(word.text) && !context.explicit)) return null;
    const offers: { label: string; insert: string; detail: string }[] = JSON.parse(
      this.hooks("complete", context.state.sliceDoc(0, context.pos)),
    );
    return {
      from: word.from,
      options: offers.map(({ label, insert, detail }) => ({ label, apply: insert, detail })),
    };
  }

  private explain(position: number): Tooltip | null {
    const textContent = this.hooks("explain", this.view.state.sliceDoc(0, position));
    const dom = Object.assign(document.createElement("div"), {
      className: "field-help",
      textContent,
    });
    return textContent ? { pos: position, above: true, create: () => ({ dom }) } : null;
  }
}
