// Source: SDK ListRoles, ListInstanceProfiles (a listing has no tags and no boundary).
import { editXml } from '../../endpoint/reply';
import type { RuleSet } from '../../endpoint/rule';
import { editList, elements, text } from '../../endpoint/xml';

export const iamListings: RuleSet = () => [
  {
    service: 'iam',
    actions: ['ListRoles'],
    handle: async (call, next) =>
      editXml(await next(call), (result) => {
        for (const role of elements(result, 'Roles.member')) {
          role.AssumeRolePolicyDocument = encodeURIComponent(text(role, 'AssumeRolePolicyDocument'));
          Object.assign(role, { Tags: undefined, PermissionsBoundary: undefined });
        }
      }),
  },
  {
    service: 'iam',
    actions: ['ListInstanceProfiles'],
    handle: async (call, next) =>
      editXml(await next(call), (result) =>
        editList(result, 'InstanceProfiles.member', (profiles) =>
          profiles
            .filter((profile) => text(profile, 'Path').startsWith(call.params.PathPrefix ?? '/'))
            .map((profile) => ({ ...profile, Tags: undefined })),
        ),
      ),
  },
];
