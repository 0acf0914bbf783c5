// An IAM role, whoever assumes it.
import {
  AttachRolePolicyCommand,
  CreateRoleCommand,
  DeleteRoleCommand,
  DeleteRolePolicyCommand,
  DetachRolePolicyCommand,
  GetRoleCommand,
  GetRolePolicyCommand,
  ListAttachedRolePoliciesCommand,
  ListRolePoliciesCommand,
  ListRolesCommand,
  PutRolePermissionsBoundaryCommand,
  PutRolePolicyCommand,
  type Role,
  TagRoleCommand,
  UntagRoleCommand,
  UpdateAssumeRolePolicyCommand,
} from '@aws-sdk/client-iam';
import { iam } from '../../aws/iam';
import { storedIds } from '../shared/keys';
import { allPages, together } from '../shared/pages';
import type { Blueprint, Context, Desired, Difference, Observed, ReadContext, Resource } from '../shared/resource';
import { done } from '../shared/resource';
import { syncTags, tagDifferences } from '../shared/tag-sync';
import { RESOURCE_TAG, tagList, tagMap } from '../shared/tags';
import { type PolicyDocument, samePolicy } from './documents';
import { iamRemoval, ifPresent, whileIamSpreads } from './iam-calls';
import { iamArn, iamPath } from './names';
import { rolePermissions } from './permissions';

export const INLINE_POLICY = 'slipway';
export const STATEMENTS_POLICY = 'slipway-statements';

export interface RoleProps {
  name: string;
  path: string;
  trust: PolicyDocument;
  boundaryArn: string;
  /** The inline policy, named `INLINE_POLICY`. */
  policy?: PolicyDocument;
  /** What release 0.1.0 wrote. It is no drift, so that a redeploy degrades no cluster. The next apply replaces it. */
  olderPolicy?: PolicyDocument;
  /** The spec's own statements, as the inline policy `STATEMENTS_POLICY`. They are safe only under `boundaryArn`. */
  statements?: PolicyDocument;
  policyArns: string[];
  tags: Record<string, string>;
}

export interface SeenRole extends Observed {
  trust?: string;
  boundaryArn?: string;
  policy?: string;
  statements?: string;
  policyArns: string[];
  tags: Record<string, string>;
}

interface RoleKind {
  kind: string;
  folder: Parameters<typeof iamPath>[1];
  desired(cluster: Blueprint): Desired<RoleProps>[];
  removeAfter: string[];
}

export function roleResource({ folder, ...kind }: RoleKind): Resource<RoleProps, SeenRole> {
  return {
    ...kind,

    async observe(context) {
      const PathPrefix = iamPath(context.cluster, folder);
      const listed = await allPages(async (Marker) => {
        const page = await iam().send(new ListRolesCommand({ PathPrefix, Marker }));
        return { items: page.Roles?.filter((role) => role.Path === PathPrefix), next: page.Marker };
      });
      const names = new Set([
        ...listed.flatMap((role) => role.RoleName ?? []),
        ...storedIds(context, kind.kind).keys(),
      ]);
      return (await together([...names].map(readRole))).flatMap((seen) => seen ?? []);
    },

    diff: (context, { props }, seen) => differences(context, props, seen),

    ensure: (context, { key, label, props }) =>
      whileIamSpreads(context, label, async () => {
        const arn = iamArn(context.cluster.stack, `role${props.path}${props.name}`);
        // The name is the id, so it is stored before a lost reply could hide the role.
        if (context.state[key]?.arn !== arn) await context.save(key, { id: props.name, arn });
        await mend(context, props, (await readRole(props.name)) ?? (await create(props)));
        return done;
      }),

    remove: (context, { id, label }) =>
      iamRemoval(context, label, { find: () => findRole(id), remove: () => destroy(id) }),

    permissions: rolePermissions,
  };
}

async function findRole(RoleName: string): Promise<Role | undefined> {
  return (await ifPresent(iam().send(new GetRoleCommand({ RoleName }))))?.Role;
}

function attachedPolicies(RoleName: string): Promise<string[]> {
  return allPages(async (Marker) => {
    const page = await iam().send(new ListAttachedRolePoliciesCommand({ RoleName, Marker }));
    return { items: page.AttachedPolicies?.flatMap(({ PolicyArn }) => PolicyArn ?? []), next: page.Marker };
  });
}

async function readRole(RoleName: string): Promise<SeenRole | undefined> {
  const role = await findRole(RoleName);
  if (!role) return undefined;
  const inline = async (PolicyName: string): Promise<string | undefined> =>
    (await ifPresent(iam().send(new GetRolePolicyCommand({ RoleName, PolicyName }))))?.PolicyDocument;
  const tags = tagMap(role.Tags);
  return {
    id: RoleName,
    key: tags[RESOURCE_TAG],
    label: `role ${RoleName}`,
    trust: role.AssumeRolePolicyDocument,
    boundaryArn: role.PermissionsBoundary?.PermissionsBoundaryArn,
    policy: await inline(INLINE_POLICY),
    statements: role.Path?.endsWith('/pods/') ? await inline(STATEMENTS_POLICY) : undefined,
    policyArns: (await ifPresent(attachedPolicies(RoleName))) ?? [],
    tags,
  };
}

async function create({ name, path, boundaryArn, tags, ...props }: RoleProps): Promise<SeenRole> {
  const trust = JSON.stringify(props.trust);
  await iam().send(
    new CreateRoleCommand({
      RoleName: name,
      Path: path,
      AssumeRolePolicyDocument: trust,
      PermissionsBoundary: boundaryArn,
      Tags: tagList(tags),
    }),
  );
  return { id: name, label: `role ${name}`, trust, boundaryArn, policyArns: [], tags };
}

function without(all: string[], some: string[]): string[] {
  return all.filter((each) => !some.includes(each));
}

/** One that only denies does no harm by staying. */
const grantsSomething = (returned = ''): boolean => /\bAllow\b/.test(returned.replaceAll('%22', '"'));

function differences(context: ReadContext, props: RoleProps, seen: SeenRole): Difference[] {
  const details = [
    !samePolicy(props.trust, seen.trust) && 'its trust policy differs',
    props.boundaryArn !== seen.boundaryArn &&
      `its boundary is ${seen.boundaryArn ?? 'missing'}, not ${props.boundaryArn}`,
    (props.policy || grantsSomething(seen.policy)) &&
      ![props.policy, props.olderPolicy ?? props.policy].some((each) => samePolicy(each, seen.policy)) &&
      'its policy differs',
    !samePolicy(props.statements, seen.statements) && 'its statements differ',
    ...without(props.policyArns, seen.policyArns).map((arn) => `${arn} is not attached`),
    ...without(seen.policyArns, props.policyArns).map((arn) => `${arn} is attached, and not in the spec`),
  ];
  return [
    ...details.flatMap((detail): Difference[] => (detail ? [{ action: 'change', detail }] : [])),
    ...tagDifferences(context, props.tags, seen.tags),
  ];
}

async function mend(context: Context, props: RoleProps, seen: SeenRole): Promise<void> {
  const RoleName = props.name;
  const putPolicy = (PolicyName: string, document: PolicyDocument): Promise<unknown> =>
    iam().send(new PutRolePolicyCommand({ RoleName, PolicyName, PolicyDocument: JSON.stringify(document) }));
  const deletePolicy = (PolicyName: string): Promise<unknown> =>
    ifPresent(iam().send(new DeleteRolePolicyCommand({ RoleName, PolicyName })));

  const movesBoundary = props.boundaryArn !== seen.boundaryArn;
  // Statements never outlast their boundary. A read may lag, so this does not go by what was seen.
  if (!props.statements && (seen.statements || (movesBoundary && props.path.endsWith('/pods/')))) {
    await deletePolicy(STATEMENTS_POLICY);
  }
  // Before the other writes, which are allowed only on a role that has a boundary.
  if (movesBoundary) {
    await iam().send(new PutRolePermissionsBoundaryCommand({ RoleName, PermissionsBoundary: props.boundaryArn }));
  }
  if (!samePolicy(props.trust, seen.trust)) {
    await iam().send(new UpdateAssumeRolePolicyCommand({ RoleName, PolicyDocument: JSON.stringify(props.trust) }));
  }
  if (props.policy && !samePolicy(props.policy, seen.policy)) await putPolicy(INLINE_POLICY, props.policy);
  if (!props.policy && grantsSomething(seen.policy)) await deletePolicy(INLINE_POLICY);
  if (props.statements && !samePolicy(props.statements, seen.statements)) {
    await putPolicy(STATEMENTS_POLICY, props.statements);
  }
  for (const PolicyArn of without(seen.policyArns, props.policyArns)) {
    await ifPresent(iam().send(new DetachRolePolicyCommand({ RoleName, PolicyArn })));
  }
  for (const PolicyArn of without(props.policyArns, seen.policyArns)) {
    await iam().send(new AttachRolePolicyCommand({ RoleName, PolicyArn }));
  }
  await syncTags(context, props.tags, seen.tags, {
    set: (tags) => iam().send(new TagRoleCommand({ RoleName, Tags: tagList(tags) })),
    remove: (TagKeys) => iam().send(new UntagRoleCommand({ RoleName, TagKeys })),
  });
}

/** IAM refuses to delete a role that anything hangs on, including what others have added. */
async function destroy(RoleName: string): Promise<void> {
  for (const PolicyArn of await attachedPolicies(RoleName)) {
    await ifPresent(iam().send(new DetachRolePolicyCommand({ RoleName, PolicyArn })));
  }
  const inline = await allPages(async (Marker) => {
    const page = await iam().send(new ListRolePoliciesCommand({ RoleName, Marker }));
    return { items: page.PolicyNames, next: page.Marker };
  });
  for (const PolicyName of inline) await ifPresent(iam().send(new DeleteRolePolicyCommand({ RoleName, PolicyName })));
  await iam().send(new DeleteRoleCommand({ RoleName }));
}
