import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import css from "highlight.js/lib/languages/css";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import makefile from "highlight.js/lib/languages/makefile";
import markdown from "highlight.js/lib/languages/markdown";
import php from "highlight.js/lib/languages/php";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import swift from "highlight.js/lib/languages/swift";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";

// Lines are coloured in runs of this many, when one of them is first drawn.
const RUN = 200;
// Some grammars take quadratic time on minified code.
const LONGEST_LINE = 1000;

// lowlight gives highlight.js's result as a tree, so no file's text is ever parsed as HTML.
const lowlight = createLowlight({
  ...{ bash, cpp, csharp, css, dockerfile, go, ini, java, json, kotlin, makefile },
  ...{ markdown, php, python, ruby, rust, sql, swift, typescript, xml, yaml },
});
lowlight.registerAlias({
  cpp: ["c", "h"],
  css: ["scss", "less"],
  python: ["pyi"],
  typescript: ["js", "jsx", "mjs", "cjs"],
  xml: ["htm", "vue", "svelte"],
});

export interface Token {
  text: string;
  colour?: string;
}

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Gives the tokens of each of these consecutive lines. */
export function colourer(path: string, lines: string[]): (index: number) => Token[] {
  const language = path.split(/[./]/).at(-1)!.toLowerCase();
  if (!/^[a-z+]+$/.test(language) || !lowlight.registered(language)) {
    return (index) => [{ text: lines[index] }];
  }
  const runs = new Map<number, Token[][]>();
  return (index) => {
    if (lines[index].length > LONGEST_LINE) return [{ text: lines[index] }];
    const start = index - (index % RUN);
    if (!runs.has(start)) runs.set(start, colour(language, lines.slice(start, start + RUN)));
    const tokens = runs.get(start)![index - start];
    // Whatever a grammar does, the text must be the file's.
    return tokens?.map((each) => each.text).join("") === lines[index]
      ? tokens
      : [{ text: lines[index] }];
  };
}

function colour(language: string, lines: string[]): Token[][] {
  const coloured: Token[][] = [[]];
  function walk(node: Node, colour?: string) {
    if (node.type === "element") {
      const scope = String((node.properties.className as string[])[0]).replace("hljs-", "");
      for (const child of node.children) walk(child, scope);
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, at) => {
        if (at) coloured.push([]);
        if (text) coloured.at(-1)!.push({ text, colour });
      });
    }
  }
  const code = lines.map((line) => (line.length > LONGEST_LINE ? "" : line)).join("\n");
  for (const node of lowlight.highlight(language, code).children) walk(node);
  return coloured;
}
