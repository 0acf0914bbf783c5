import type { Fleet } from './fleet';

/** Any image that is not the newest al2023 will do for a modelled machine. */
export async function otherImage({ aws }: Pick<Fleet, 'aws'>) {
  const Name = '/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id';
  return (await aws.ssm.getParameter({ Name })).Parameter.Value;
}

/** As if the publisher had named another image when the group was made. The next apply gives the machines that one. */
export async function ageImage(fleet: Pick<Fleet, 'aws' | 'setInRecord'>, name: string, group: string) {
  const id = await otherImage(fleet);
  const images = await fleet.setInRecord(name, 'resolved.images', {});
  await fleet.setInRecord(name, 'resolved.images', {
    ...images,
    [group]: { ...images[group], id, createdAt: '2020-01-01T00:00:00Z' },
  });
  return id;
}
