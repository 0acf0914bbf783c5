import { XMLBuilder, XMLParser } from 'fast-xml-parser';

/** An element's children by name. `item` and `member` are always arrays; an empty element is `''`. */
export interface Xml {
  [name: string]: XmlValue;
}
export type XmlValue = string | number | boolean | undefined | Xml | XmlValue[];

const REPEATED = new Set(['item', 'member', 'Change', 'ResourceRecord']);

const parser = new XMLParser({
  ignoreDeclaration: true,
  parseTagValue: false,
  htmlEntities: true,
  isArray: (name) => REPEATED.has(name),
});
const builder = new XMLBuilder({});

function isElement(value: XmlValue): value is Xml {
  return typeof value === 'object' && !Array.isArray(value);
}

export function parseXml(source: Buffer | string): Xml {
  return parser.parse(source.toString());
}

export function buildXml(document: Xml): string {
  return `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build(document)}`;
}

/** Every element at a dotted path, through any lists on the way: `elements(root, 'reservationSet.item.instancesSet.item')`. */
export function elements(node: Xml, path: string): Xml[] {
  let found = [node];
  for (const name of path.split('.')) found = found.flatMap((parent) => parent[name]).filter(isElement);
  return found;
}

/** Every text at a dotted path. */
export function texts(node: Xml, path: string): string[] {
  const dot = path.lastIndexOf('.');
  const parents = dot < 0 ? [node] : elements(node, path.slice(0, dot));
  return parents.flatMap((parent) => parent[path.slice(dot + 1)]).filter((value) => typeof value === 'string');
}

/** The first text at a dotted path, or `''`. */
export function text(node: Xml, path: string): string {
  return texts(node, path)[0] ?? '';
}

/** Replaces the list at a dotted path that ends in `item` or `member`. */
export function editList(node: Xml, path: string, edit: (items: Xml[]) => Xml[]): void {
  const names = path.split('.');
  const [wrapper = '', entry = ''] = names.splice(-2);
  for (const parent of names.length ? elements(node, names.join('.')) : [node]) {
    parent[wrapper] = { [entry]: edit(elements(parent, `${wrapper}.${entry}`)) };
  }
}
