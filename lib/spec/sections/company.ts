// What a company's network asks of machines: a proxy, its own CAs, and credentials for its registries.
import * as z from 'zod';
import { isCidr } from '../values/cidr';
import { line, refuse, setOf } from './values';

/** User data has 16 KB, and holds the list four times over. */
const NO_PROXY_CHARACTERS = 1000;
const MOST_FILES = 10;
const MOST_REGISTRIES = 10;
const HOST = '[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?';
const PORT = '(?:[1-9]\\d{0,3}|[1-5]\\d{4}|6[0-4]\\d{3}|65[0-4]\\d\\d|655[0-2]\\d|6553[0-5])';

/** Its message does not quote the value, in which someone may have typed a password. */
const unquoted = (pattern: RegExp, expected: string): z.ZodString =>
  z.string().refine((text) => pattern.test(text), `must be ${expected}`);

const proxyUrl = z
  .string()
  .superRefine((text, context) => {
    if (text.includes('@'))
      refuse(context, 'must hold no user or password: everyone who can see a machine sees this URL');
    else if (!new RegExp(`^http://${HOST}:${PORT}/?$`, 'i').test(text))
      refuse(context, 'must be an http:// URL with a port and no path, such as http://proxy.example.com:3128');
  })
  .overwrite((text) => text.toLowerCase().replace(/\/$/, ''));

const exemption = z
  .string()
  .refine(
    (text) => isCidr(text) || new RegExp(`^(?:\\*?\\.)?${HOST}$`, 'i').test(text),
    'must be one name, such as .example.com, an IPv4 address or a range, with no port',
  );

export const proxySchema = z.strictObject({
  url: proxyUrl.describe('Such as `http://proxy.example.com:3128`. It carries HTTPS too.'),
  noProxy: setOf(exemption)
    .refine((list) => list.join().length <= NO_PROXY_CHARACTERS, `may have at most ${NO_PROXY_CHARACTERS} characters`)
    .default([])
    .describe("Names, with all below them, and ranges that are reached directly. The cluster's own are added."),
});

export const trustedCasSchema = z.array(line(1024).min(1)).max(MOST_FILES);

const registry = z.strictObject({
  host: unquoted(
    new RegExp(`^${HOST}(?::${PORT})?$`),
    'a host in lower case with no scheme, user or path, such as registry.example.com',
  ).describe('As images and charts name it, with its port if they give one.'),
  secretArn: unquoted(
    /^arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]{1,520}$/,
    "a secret's whole ARN, such as arn:aws:secretsmanager:us-east-1:123456789012:secret:registry-AbC123",
  ).describe('A secret in Secrets Manager, whose JSON has `username` and `password`.'),
});

export const registriesSchema = z.array(registry).max(MOST_REGISTRIES);
