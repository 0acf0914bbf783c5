import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  DeleteInstanceProfileCommand,
  GetInstanceProfileCommand,
  type InstanceProfile,
  ListInstanceProfilesCommand,
  RemoveRoleFromInstanceProfileCommand,
  TagInstanceProfileCommand,
  UntagInstanceProfileCommand,
} from '@aws-sdk/client-iam';
import { isError } from '../../aws/errors';
import { iam } from '../../aws/iam';
import { storedIds } from '../shared/keys';
import { allPages, together } from '../shared/pages';
import { knownValue, requiredValue } from '../shared/refs';
import { done, type Observed, pending, type Ref, type Resource, ref } from '../shared/resource';
import { syncTags, tagDifferences } from '../shared/tag-sync';
import { RESOURCE_TAG, tagList, tagMap } from '../shared/tags';
import { iamRemoval, ifPresent, whileIamSpreads } from './iam-calls';
import { iamPath, iamTags } from './names';
import { profilePermissions } from './permissions';
import { machineIdentities } from './role';

export interface InstanceProfileProps {
  name: string;
  path: string;
  /** The role's name. */
  role: Ref;
  tags: Record<string, string>;
}

interface SeenProfile extends Observed {
  roles: string[];
  tags: Record<string, string>;
}

export async function findProfile(InstanceProfileName: string): Promise<InstanceProfile | undefined> {
  return (await ifPresent(iam().send(new GetInstanceProfileCommand({ InstanceProfileName }))))?.InstanceProfile;
}

async function readProfile(id: string): Promise<SeenProfile | undefined> {
  const profile = await findProfile(id);
  if (!profile) return undefined;
  const tags = tagMap(profile.Tags);
  const roles = (profile.Roles ?? []).flatMap((role) => role.RoleName ?? []);
  return { id, key: tags[RESOURCE_TAG], label: `instance profile ${id}`, roles, tags };
}

async function removeRoles(InstanceProfileName: string, roles: string[]): Promise<void> {
  for (const RoleName of roles) {
    await ifPresent(iam().send(new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName })));
  }
}

export const instanceProfile: Resource<InstanceProfileProps, SeenProfile> = {
  kind: 'instance-profile',

  desired: (cluster) =>
    machineIdentities(cluster).map(({ part, name }) => ({
      key: `instance-profile/${part}`,
      label: `${part} instance profile`,
      needs: [`role/${part}`],
      props: {
        name,
        path: iamPath(cluster, 'machines'),
        role: ref(`role/${part}`),
        tags: iamTags(cluster, `instance-profile/${part}`),
      },
    })),

  async observe(context) {
    const PathPrefix = iamPath(context.cluster, 'machines');
    const listed = await allPages(async (Marker) => {
      const page = await iam().send(new ListInstanceProfilesCommand({ PathPrefix, Marker }));
      return { items: page.InstanceProfiles?.filter((each) => each.Path === PathPrefix), next: page.Marker };
    });
    const stored = storedIds(context, 'instance-profile').keys();
    const names = new Set([...listed.flatMap((each) => each.InstanceProfileName ?? []), ...stored]);
    return (await together([...names].map(readProfile))).flatMap((seen) => seen ?? []);
  },

  diff: (context, { props }, seen) => [
    ...(seen.roles[0] === knownValue(context, props.role)
      ? []
      : [{ action: 'change' as const, detail: `its role is ${seen.roles[0] ?? 'missing'}` }]),
    ...tagDifferences(context, props.tags, seen.tags),
  ],

  ensure: (context, { key, label, props }) =>
    whileIamSpreads(context, label, async () => {
      const InstanceProfileName = props.name;
      const RoleName = requiredValue(context, props.role);
      if (!context.state[key]?.id) await context.save(key, { id: props.name });
      const seen = await readProfile(props.name);
      if (!seen) {
        const Tags = tagList(props.tags);
        await iam().send(new CreateInstanceProfileCommand({ InstanceProfileName, Path: props.path, Tags }));
      }
      if (!seen?.roles.includes(RoleName)) {
        await removeRoles(props.name, seen?.roles ?? []);
        try {
          await iam().send(new AddRoleToInstanceProfileCommand({ InstanceProfileName, RoleName }));
        } catch (error) {
          // A profile holds one role, so this says that an earlier request got through.
          if (isError(error, 'LimitExceeded')) return pending(`the ${label} to show its role`, 2);
          throw error;
        }
      }
      await syncTags(context, props.tags, seen?.tags ?? props.tags, {
        set: (tags) => iam().send(new TagInstanceProfileCommand({ InstanceProfileName, Tags: tagList(tags) })),
        remove: (TagKeys) => iam().send(new UntagInstanceProfileCommand({ InstanceProfileName, TagKeys })),
      });
      return done;
    }),

  remove: (context, { id, label, roles }) =>
    iamRemoval(context, label, {
      find: () => findProfile(id),
      async remove() {
        await removeRoles(id, roles);
        await iam().send(new DeleteInstanceProfileCommand({ InstanceProfileName: id }));
      },
    }),

  removeAfter: ['instance-group'],
  permissions: profilePermissions,
};
