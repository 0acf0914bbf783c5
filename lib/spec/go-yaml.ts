// What unquoted text means to go-yaml, the reader of helm and Kubernetes. It follows neither YAML 1.1 nor 1.2 exactly,
// so no schema of the `yaml` package fits. The tests compare these rules with helm itself.
import { type Document, Scalar, visit } from 'yaml';

export const MERGE_KEY = '<<';

const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NULL = /^(?:|~|null|Null|NULL)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
/** In a number that starts with its point, an underscore must stand between digits. */
const FRACTION = /^\.\d+(?:_\d+)*(?:e[-+]?\d+(?:_\d+)*)?$/i;

/** Only one that fits in 64 bits. */
function integerOf(text: string): bigint | undefined {
  if (!/^[-+\d]/.test(text)) return undefined;
  const bare = text.replaceAll('_', '').replace(/^0b([-+])/, '$10b');
  const [, sign, digits] = INTEGER.exec(bare) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const value = sign === '-' ? -size : size;
  return value >= -(2n ** 63n) && value < 2n ** (sign ? 63n : 64n) ? value : undefined;
}

function floatOf(text: string): number | undefined {
  const bare = text.replaceAll('_', '');
  const isFloat = /^[-+\d]/.test(text) ? FLOAT.test(bare) : FRACTION.test(text);
  return isFloat && Number.isFinite(Number(bare)) ? Number(bare) : undefined;
}

/** `.inf` and `.nan` stay text, since JSON has no such numbers. */
export function goValue(text: string): string | number | boolean | null {
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  if (NULL.test(text)) return null;
  const number = integerOf(text) ?? floatOf(text);
  return number === undefined ? text : Number(number);
}

/** As Go prints a 32-bit float: with the fewest digits that tell it from its neighbours. */
function floatText(number: number): string {
  const single = Math.fround(number);
  if (!Number.isFinite(single)) return single < 0 ? '-.inf' : '.inf';
  if (Object.is(single, -0)) return '-0';
  const roundings = Array.from({ length: 9 }, (_unused, index) => Number(single.toPrecision(index + 1)));
  const shortest = roundings.find((each) => Math.fround(each) === single) ?? single;
  const isPlain = shortest === 0 || (Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6);
  return isPlain ? String(shortest) : shortest.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
}

/** A key is read as a value is, and then printed: `on` becomes `true`, and `1.10` becomes `1.1`. */
export function goKey(text: string): string {
  const value = goValue(text);
  if (typeof value === 'number') return integerOf(text)?.toString() ?? floatText(value);
  return value === null ? text : String(value);
}

/** Quotes the keys and values that go-yaml would not take for text. */
export function quoteForGo(document: Document): Document {
  visit(document, {
    Scalar(_key, node) {
      const { value } = node;
      if (typeof value === 'string' && (value === MERGE_KEY || goValue(value) !== value))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document;
}

/** JSON that go-yaml reads unchanged: it refuses some characters that JSON allows, and takes others for line ends. */
export function jsonForGo(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
