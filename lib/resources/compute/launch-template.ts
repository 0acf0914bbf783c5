import {
  CreateLaunchTemplateCommand,
  CreateLaunchTemplateVersionCommand,
  DeleteLaunchTemplateCommand,
  DescribeLaunchTemplateVersionsCommand,
  type LaunchTemplate,
  type RequestLaunchTemplateData,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { emptyAnswer, isError } from '../../aws/errors';
import { Failure } from '../../failure';
import type { MachineSeed } from '../../protocol/machine-config';
import { userData } from '../../protocol/user-data';
import { sha256 } from '../../sha256';
import { machineGroups, type OnDemandShare } from '../../spec/groups';
import { awsName } from '../../spec/names';
import { canonicalJson } from '../identity/documents';
import { securityGroupRef } from '../network/refs';
import { clientToken, createOnce, SETTLE_SECONDS, secondsSince } from '../shared/create-once';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { allPages } from '../shared/pages';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { keysOf } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import {
  type Context,
  type Desired,
  done,
  type Outcome,
  pending,
  type ReadContext,
  type Resource,
} from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { launchTemplates } from './kinds';
import { groupTags, placed } from './placement';
import { profileOf, seedOfGroup, templateData } from './template-data';
import { trustedCas } from './trusted-cas';
import { type WithRefs, withValues } from './with-refs';

const KIND = 'launch-template';
/** EC2's limit, before base64. */
export const USER_DATA_BYTES = 16_384;

interface Content {
  /** All but the user data. */
  data: RequestLaunchTemplateData;
  /** `userData(seed)` is the user data. */
  seed: MachineSeed;
  /** The group buys the machines. These are here so that a change of them makes a new version, and so replaces them. */
  spot?: true;
  onDemand?: OnDemandShare;
}

export interface LaunchTemplateProps extends WithRefs<Content> {
  name: string;
  tags: Record<string, string>;
}

function contentOf(context: ReadContext, { data, seed, spot, onDemand }: LaunchTemplateProps): Content | undefined {
  return withValues<Content>(context, { data, seed, spot, onDemand });
}

/** Each version's description. It covers the seed and not the script around it, so a redeploy replaces no machine. */
function fingerprintOf(content: Content): string {
  return sha256(canonicalJson(content));
}

function requestData(label: string, { data, seed }: Content): RequestLaunchTemplateData {
  const script = Buffer.from(userData(seed));
  if (script.length > USER_DATA_BYTES) {
    const message = `The user data in the ${label} is ${script.length - USER_DATA_BYTES} bytes over EC2's limit.`;
    throw new Failure('UserDataTooLarge', message, 'Shorten spec.network.mirror or spec.network.proxy.');
  }
  return { ...data, UserData: script.toString('base64') };
}

interface Versions {
  newest: number;
  /** An earlier version with the same content is used again, so undoing a change replaces no further machine. */
  matching?: number;
}

async function readVersions(LaunchTemplateId: string, content: Content): Promise<Versions | undefined> {
  const versions = await allPages(async (NextToken) => {
    const page = await ec2().send(new DescribeLaunchTemplateVersionsCommand({ LaunchTemplateId, NextToken }));
    return { items: page.LaunchTemplateVersions, next: page.NextToken };
  });
  // A template always has a version, so this is a read that lags.
  if (versions.length === 0) return undefined;
  const fingerprint = fingerprintOf(content);
  const numbers = (list: typeof versions): number[] => list.flatMap(({ VersionNumber }) => VersionNumber ?? []);
  const matching = numbers(versions.filter((each) => each.VersionDescription === fingerprint));
  return { newest: Math.max(...numbers(versions)), matching: matching.length > 0 ? Math.min(...matching) : undefined };
}

/** The version that `ensure` would store, or `new` for one that it has yet to make. */
export async function predictVersion(
  context: ReadContext,
  { key, props }: Desired<LaunchTemplateProps>,
): Promise<string> {
  const stored = context.state[key];
  const content = contentOf(context, props);
  if (!content || !stored?.id) return 'new';
  if (stored.fingerprint === fingerprintOf(content)) return String(stored.version);
  const versions = await readVersions(stored.id, content);
  if (!versions) throw emptyAnswer('DescribeLaunchTemplateVersions');
  return String(versions.matching ?? 'new');
}

async function versionWith(label: string, LaunchTemplateId: string, content: Content): Promise<number | undefined> {
  const versions = await readVersions(LaunchTemplateId, content);
  if (!versions || versions.matching !== undefined) return versions?.matching;

  const VersionDescription = fingerprintOf(content);
  const reply = await ec2().send(
    new CreateLaunchTemplateVersionCommand({
      LaunchTemplateId,
      VersionDescription,
      LaunchTemplateData: requestData(label, content),
      ClientToken: clientToken(LaunchTemplateId, VersionDescription, versions.newest),
    }),
  );
  return reply.LaunchTemplateVersion?.VersionNumber;
}

function ensureTemplate(context: Context, desired: Desired<LaunchTemplateProps>, content: Content): Promise<Outcome> {
  const { key, label, props } = desired;
  const fingerprint = fingerprintOf(content);
  let created: LaunchTemplate | undefined;
  const creation = ec2Creation(context, launchTemplates, { key, tags: props.tags, repeatable: true }, async (token) => {
    const reply = await ec2().send(
      new CreateLaunchTemplateCommand({
        LaunchTemplateName: props.name,
        VersionDescription: fingerprint,
        LaunchTemplateData: requestData(label, content),
        TagSpecifications: tagSpecifications('launch-template', props.tags),
        ClientToken: token,
      }),
    );
    created = reply.LaunchTemplate;
    return created;
  });
  return createOnce(context, desired, creation, async (seen) => {
    const version = created ? 1 : await versionWith(label, seen.id, content);
    if (version === undefined) return pending(`the ${label} to show its versions`, 1);
    await context.save(key, { version: String(version), fingerprint });
    await syncEc2Tags(context, props.tags, seen);
    return done;
  });
}

/** Stores the `version` that the group should launch, as text. */
export const launchTemplate: Resource<LaunchTemplateProps, Ec2Seen<LaunchTemplate>> = {
  kind: KIND,

  desired: (cluster) =>
    placed(cluster, machineGroups(cluster.spec)).map((group) => ({
      key: `${KIND}/${group.name}`,
      label: `launch template of ${group.name}`,
      needs: [
        `machine-config/${group.name}`,
        'agent-bundle',
        ...trustedCas.desired(cluster).map(({ key }) => key),
        ...keysOf(profileOf(group)),
        ...(group.role === 'worker' ? keysOf(securityGroupRef('worker')) : [`network-interface/${group.name}`]),
      ],
      props: {
        name: awsName(cluster.id, group.name, 128),
        data: templateData(cluster, group),
        seed: seedOfGroup(cluster, group),
        spot: group.spot || undefined,
        onDemand: group.onDemand?.base || group.onDemand?.percent ? group.onDemand : undefined,
        tags: groupTags(cluster, KIND, group),
      },
    })),

  observe: (context) => observeEc2(context, KIND, launchTemplates),

  diff(context, { key, props }, { tags }) {
    const content = contentOf(context, props);
    const same = content && fingerprintOf(content) === context.state[key]?.fingerprint;
    return [
      ...(same ? [] : [{ action: 'replace' as const, detail: "a new version, so the group's machines are replaced" }]),
      ...tagDifferences(context, props.tags, tags),
    ];
  },

  async ensure(context, desired) {
    const content = contentOf(context, desired.props);
    if (!content) throw new Error(`The ${desired.label} was made before what it needs was stored.`);
    try {
      return await ensureTemplate(context, desired, content);
    } catch (error) {
      const exists = isError(error, 'InvalidLaunchTemplateName.AlreadyExists');
      if (!exists || secondsSince(context, 'conflictSince') > SETTLE_SECONDS * 2) throw error;
      return pending(`the ${desired.label} of an earlier request to appear`);
    }
  },

  remove: (context, seen) =>
    removeUnlessBlocked(context, seen, () =>
      ec2().send(new DeleteLaunchTemplateCommand({ LaunchTemplateId: seen.id })),
    ),

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeLaunchTemplates')],
    ensure: [
      anywhere('ec2:DescribeLaunchTemplateVersions'),
      createsTagged(stack, 'ec2:CreateLaunchTemplate'),
      onOwned(stack, 'ec2:CreateLaunchTemplateVersion'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteLaunchTemplate')],
  }),
};
