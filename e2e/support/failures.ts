// A Playwright reporter that ends the log with a line for each failure, since often only the end
// of a log is kept.

import { relative } from "node:path";
import { stripVTControlCharacters } from "node:util";

const LONGEST_LINE = 600;
const at = ({ file, line }) => `${relative(".", file)}:${line}`;

export default class Failures {
  lines = [];

  onTestEnd({ location }, { errors }) {
    for (const error of errors.slice(0, 1)) {
      const why = stripVTControlCharacters(error.message ?? error.value).replaceAll(/\s+/g, " ");
      this.lines.push(`${at(location)}, at ${at(error.location ?? location)}: ${why}`);
    }
  }

  onEnd() {
    for (const line of this.lines) console.log(line.slice(0, LONGEST_LINE));
  }

  printsToStdio() {
    return false;
  }
}
