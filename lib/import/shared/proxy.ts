import { proxySchema } from '../../spec/sections/company';
import type { NetworkDraft } from './conversion';
import type { Field } from './field';

export const NO_PROXY_PASSWORD = 'machines give a proxy no user or password: let it admit them by their addresses';

/** `source` is dropped if `url` cannot be carried. `exemptions` has commas between its entries. */
export function proxyOf(source: Field, url: string, exemptions: Field): NetworkDraft['proxy'] {
  if (!proxySchema.safeParse({ url }).success)
    return source.drop('spec.network.proxy takes an http:// proxy, with its port', 'egress');
  const noProxy: string[] = [];
  for (const entry of new Set(
    exemptions
      .text()
      ?.split(/[\s,]+/)
      .filter(Boolean),
  )) {
    const problem = proxySchema.safeParse({ url, noProxy: [...noProxy, entry] }).error?.issues[0]?.message;
    if (problem) exemptions.drop(`${entry} goes through the proxy: as noProxy, it ${problem}`, 'egress');
    else noProxy.push(entry);
  }
  return { url, noProxy };
}
