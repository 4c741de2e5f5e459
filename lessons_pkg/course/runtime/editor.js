// The editor of a coding turn: CodeMirror, set up for Python on a narrow screen.
// The build bundles this file. It offers `makeEditor` to code.js, which has a plain box otherwise.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, Transaction } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const BLANK = /\.\.\.(?!\s*[,\]])/g;
const blanksIn = (doc) => [...doc.toString().matchAll(BLANK)].map(({ index }) => index);

const markedBlanks = EditorView.decorations.compute(["doc"], ({ doc }) =>
  Decoration.set(blanksIn(doc).map((at) => Decoration.mark({ class: "cm-blank" }).range(at, at + 3))));

// Selecting three dots with a finger is fiddly, so a tap on a blank selects it whole.
const tapSelectsBlank = EditorView.domEventHandlers({
  click({ target }, view) {
    const blank = target.closest(".cm-blank");
    if (!blank) return;
    const anchor = view.posAtDOM(blank);
    view.dispatch({ selection: { anchor, head: anchor + 3 } });
    view.focus();
  },
});

// Python's meaning is in its indentation, so a wrapped line must not fall back to the margin.
const hangingIndent = EditorView.decorations.compute(["doc"], ({ doc }) =>
  Decoration.set(Array.from({ length: doc.lines }, (_, index) => {
    const { text, from } = doc.line(index + 1);
    const style = `--hang: ${/^ */.exec(text)[0].length + 2}ch`;
    return Decoration.line({ attributes: { style } }).range(from);
  })));

window.makeEditor = (parent, { text, attributes, straighten, changed }) => {
  const view = new EditorView({
    parent,
    doc: text,
    extensions: [
      pythonLanguage,
      indentUnit.of("    "),
      EditorState.tabSize.of(4),
      indentOnInput(),
      bracketMatching(),
      syntaxHighlighting(classHighlighter),
      lineNumbers(),
      history(),
      // Tab is not bound, so that it leaves the editor. Ctrl+Enter is kept for running the code.
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap]
        .map((binding) => (binding.key === "Enter" ? { ...binding, shift: undefined } : binding))),
      EditorView.lineWrapping,
      hangingIndent,
      markedBlanks,
      tapSelectsBlank,
      EditorView.contentAttributes.of(attributes),
      EditorView.clipboardInputFilter.of(straighten),
      EditorView.inputHandler.of((view, from, to, typed) => {
        const insert = straighten(typed);
        if (insert === typed) return false;
        const selection = { anchor: from + insert.length };
        view.dispatch({ changes: { from, to, insert }, selection, userEvent: "input.type" });
        return true;
      }),
      EditorView.updateListener.of(({ docChanged, transactions }) => {
        if (docChanged && !transactions.some((each) => each.annotation(Transaction.remote))) changed();
      }),
    ],
  });
  return {
    get value() {
      return view.state.doc.toString();
    },
    set value(insert) {
      const changes = { from: 0, to: view.state.doc.length, insert };
      view.dispatch({ changes, annotations: Transaction.remote.of(true) });
    },
  };
};
