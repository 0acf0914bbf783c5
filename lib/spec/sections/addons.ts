import * as z from 'zod';
import { EBS_CSI_ADDON } from '../values/terms';
import { dnsLabel, line, matching } from './values';

const values = z.record(z.string(), z.unknown());

const chart = z.strictObject({
  repo: matching(
    /^(?:https?|oci):\/\/[A-Za-z0-9.-]+(?::\d{1,5})?(?:\/[\w.~%+/-]*)?$/,
    'an https:// or oci:// URL without credentials',
  )
    .max(512)
    .describe("The chart repository's URL."),
  name: matching(/^[A-Za-z0-9][\w.-]{0,99}$/, "a chart's name").describe("The chart's name."),
  version: matching(/^v?\d[\w.+-]{0,63}$/, 'an exact version such as 1.2.3').describe("The chart's exact version."),
  namespace: dnsLabel.optional().describe('The namespace of the release, which is created if need be.'),
  values: values
    .default({})
    .describe(
      "The chart's values. They mean what helm would read from the same text: `no` is false, and `0400` is 256.",
    ),
});

export const addonSchema = z.strictObject({
  // Helm's limit on the name of a release.
  name: dnsLabel
    .max(53)
    .describe('Unique in the cluster. With no manifest or chart, a name from the built-in catalogue.'),
  enabled: z
    .boolean()
    .default(true)
    .describe(`\`false\` leaves it out, also \`${EBS_CSI_ADDON}\`, which is otherwise installed.`),
  manifest: line(1024)
    .min(1)
    .optional()
    .describe('A local file, which the CLI uploads, or an `https://` or `s3://` URL.'),
  chart: chart.optional().describe('A Helm chart.'),
  values: values.optional().describe("For an entry of the catalogue: values of its chart, merged over Slipway's."),
});
