// Files of CA certificates, as `trustedCas` names them.
import { X509Certificate } from 'node:crypto';
import type { FileReference } from './files';

const BEGINNING = /-----BEGIN CERTIFICATE-----/g;
const BLOCK = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The file's certificates as plain PEM, whatever its line ends and comments. It throws with what is wrong. */
export function cleanCertificates(file: Buffer): string {
  const text = file.toString();
  if (text.includes('PRIVATE KEY-----')) throw new Error('the file holds a private key. Give only the certificates');
  const blocks = text.match(BLOCK) ?? [];
  if (blocks.length < (text.match(BEGINNING)?.length ?? 0)) throw new Error('a certificate in the file is cut short');
  const unindented = blocks.map((block) => block.replace(/^[ \t]+/gm, ''));
  try {
    return (blocks.length > 0 ? unindented : [file]).map((each) => new X509Certificate(each).toString()).join('');
  } catch (cause) {
    const problem = blocks.length > 0 ? 'a certificate in the file is damaged' : 'the file holds no certificate';
    throw new Error(`${problem}. It must be PEM in UTF-8, or DER`, { cause });
  }
}

/** Certificates are cleaned, so that saving their file in another way replaces no machine. */
export function contentToUpload({ isCertificates }: FileReference, file: Buffer): Buffer {
  return isCertificates ? Buffer.from(cleanCertificates(file)) : file;
}
