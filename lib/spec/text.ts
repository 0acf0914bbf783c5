import { fileError } from './problems';
import { LIMITS } from './values/limits';

function encodingOf([first, second]: Uint8Array): string {
  // Without a byte order mark, the zero half of the first character gives UTF-16 away.
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw fileError('the file is not text in UTF-8 or UTF-16');
  }
}

/** The text of a file, however an editor saved it: with no byte order mark, and with plain line feeds. */
export function cleanText(input: Uint8Array | string): string {
  const bytes = typeof input === 'string' ? Buffer.byteLength(input) : input.byteLength;
  if (bytes > LIMITS.fileBytes) throw fileError(`the file has ${bytes} bytes, and the limit is ${LIMITS.fileBytes}`);
  const text = typeof input === 'string' ? input : decode(input);
  if (text.includes('\0')) throw fileError('the file is not text: it holds a NUL character');
  return text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
}
