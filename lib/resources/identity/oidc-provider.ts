import {
  AddClientIDToOpenIDConnectProviderCommand,
  CreateOpenIDConnectProviderCommand,
  DeleteOpenIDConnectProviderCommand,
  GetOpenIDConnectProviderCommand,
  TagOpenIDConnectProviderCommand,
  UntagOpenIDConnectProviderCommand,
} from '@aws-sdk/client-iam';
import { iam } from '../../aws/iam';
import type { Permission } from '../../aws/permission';
import { type Blueprint, done, type Observed, type Resource } from '../shared/resource';
import { syncTags, tagDifferences } from '../shared/tag-sync';
import { tagList, tagMap } from '../shared/tags';
import { actions } from './documents';
import { iamRemoval, ifPresent, whileIamSpreads } from './iam-calls';
import { iamArn, iamTags } from './names';

const KEY = 'oidc-provider';
/** The audience of the tokens that pods trade for a role. */
export const STS_AUDIENCE = 'sts.amazonaws.com';

export interface OidcProviderProps {
  url: string;
  audience: string;
  tags: Record<string, string>;
}

interface SeenProvider extends Observed {
  audiences: string[];
  tags: Record<string, string>;
}

function withoutScheme(url: string): string {
  return url.replace(/^https?:\/\//, '');
}

/** As IAM spells the issuer in ARNs and condition keys. */
export function issuerName({ resolved, stack, id }: Blueprint): string {
  return withoutScheme(resolved.issuerUrl || `${stack.issuerBaseUrl}/${id}`);
}

export function providerArn(cluster: Blueprint): string {
  return iamArn(cluster.stack, `oidc-provider/${issuerName(cluster)}`);
}

async function readProvider(id: string): Promise<SeenProvider | undefined> {
  const reply = await ifPresent(iam().send(new GetOpenIDConnectProviderCommand({ OpenIDConnectProviderArn: id })));
  return (
    reply && {
      id,
      key: KEY,
      label: `OIDC provider ${id}`,
      audiences: reply.ClientIDList ?? [],
      tags: tagMap(reply.Tags),
    }
  );
}

export const oidcProvider: Resource<OidcProviderProps, SeenProvider> = {
  kind: KEY,

  desired: (cluster) =>
    cluster.spec.iam.serviceAccounts.length === 0
      ? []
      : [
          {
            key: KEY,
            label: 'IAM OIDC provider',
            // IAM reads the discovery document while it creates the provider.
            needs: ['issuer'],
            props: { url: `https://${issuerName(cluster)}`, audience: STS_AUDIENCE, tags: iamTags(cluster, KEY) },
          },
        ],

  // Only a stored one is ours: a user may have made a provider for this issuer before the spec asked for one.
  async observe({ state }) {
    const id = state[KEY]?.id;
    const seen = id ? await readProvider(id) : undefined;
    return seen ? [seen] : [];
  },

  diff: (context, { props }, seen) => [
    ...(seen.audiences.includes(props.audience)
      ? []
      : [{ action: 'change' as const, detail: `it lacks the audience ${props.audience}` }]),
    ...tagDifferences(context, props.tags, seen.tags),
  ],

  ensure: (context, { label, props }) =>
    whileIamSpreads(context, label, async () => {
      const OpenIDConnectProviderArn = providerArn(context.cluster);
      if (!context.state[KEY]?.id) await context.save(KEY, { id: OpenIDConnectProviderArn });
      const seen = await readProvider(OpenIDConnectProviderArn);
      if (!seen) {
        const request = { Url: props.url, ClientIDList: [props.audience], Tags: tagList(props.tags) };
        await iam().send(new CreateOpenIDConnectProviderCommand(request));
      } else if (!seen.audiences.includes(props.audience)) {
        const request = { OpenIDConnectProviderArn, ClientID: props.audience };
        await iam().send(new AddClientIDToOpenIDConnectProviderCommand(request));
      }
      await syncTags(context, props.tags, seen?.tags ?? props.tags, {
        set: (tags) =>
          iam().send(new TagOpenIDConnectProviderCommand({ OpenIDConnectProviderArn, Tags: tagList(tags) })),
        remove: (TagKeys) => iam().send(new UntagOpenIDConnectProviderCommand({ OpenIDConnectProviderArn, TagKeys })),
      });
      return done;
    }),

  remove: (context, { id, label }) =>
    iamRemoval(context, label, {
      find: () => readProvider(id),
      remove: () => iam().send(new DeleteOpenIDConnectProviderCommand({ OpenIDConnectProviderArn: id })),
    }),

  removeAfter: [],

  permissions(stack) {
    // IAM may judge a create by the issuer's host alone, without its path.
    const [host] = withoutScheme(stack.issuerBaseUrl).split('/');
    const may = (verbs: string): Permission[] => [
      {
        actions: actions('iam', verbs).map((verb) => `${verb}OpenIDConnectProvider`),
        resources: [iamArn(stack, `oidc-provider/${host}*`)],
      },
    ];
    return { observe: may('Get'), ensure: may('Get Create AddClientIDTo Tag Untag'), remove: may('Get Delete') };
  },
};
