// Choosing clusters by their labels, in the words of kubectl's equality selectors. Pure.

export type Labels = Record<string, string>;

const TERM = /^(?:!\s*([\w./-]+)|([\w./-]+)\s*(?:(!=|==?)\s*([\w.-]*))?)$/;

export const SELECTOR_FORM = 'a selector such as env=dev, env!=prod, canary or !legacy, with commas between several';

const termsOf = (selector: string): (RegExpExecArray | null)[] =>
  selector.split(',').map((term) => TERM.exec(term.trim()));

export const isSelector = (text: string): boolean => !termsOf(text).includes(null);

/** Whether the labels meet every term. */
export function selects(selector: string, labels: Labels = {}): boolean {
  return termsOf(selector).every((term) => {
    if (!term) return false;
    const [, absent, key = '', operator, value] = term;
    if (absent) return !Object.hasOwn(labels, absent);
    if (!operator) return Object.hasOwn(labels, key);
    return (labels[key] === value) === (operator !== '!=');
  });
}

/** As a selector would name them. */
export function labelsInWords(labels: Labels = {}): string[] {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort();
}
