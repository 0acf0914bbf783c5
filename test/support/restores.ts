// A cluster with a backup, and a write that the backup lacks, in the cloud that `failures` starts.
import { readData, writeData } from '../../local-cloud/machines/modelled/data';
import { aws, cloud, inject, small } from './failures';
import { clusterNow, http, start, succeed, until } from './workflows';

export async function backedUp(name: string, spec = {}) {
  const apply = (more = {}) => succeed(cloud, 'PUT', `/clusters/${name}`, small(name, { ...spec, ...more }));
  await apply();
  const { id } = await clusterNow(cloud, name);
  const get = async (path: string) => (await http(cloud, 'GET', `/clusters/${name}${path}`)).body;
  const write = (key: string) => writeData(aws.ssm, id, key, 'written');
  const members = async () =>
    (await get('/machines')).items
      .filter(({ group }) => group.startsWith('control-plane'))
      .map(({ instanceId }) => instanceId);

  expect(await write('before')).toBe(true);
  const asked = await start(cloud, 'POST', `/clusters/${name}/backups`);
  const backup = await until(async () => (await get(`/commands/${asked.id}`)).backup?.id);
  expect(await write('after')).toBe(true);
  const restore = () => start(cloud, 'POST', `/clusters/${name}/restore`, { backup });

  return {
    id,
    backup,
    apply,
    get,
    write,
    members,
    restore,
    /** Once an API server answers. */
    keys: async () => Object.keys(await until(() => readData(aws.ssm, id), 60)).sort(),
    cancel: async () => expect((await http(cloud, 'POST', `/clusters/${name}/cancel`)).body.status).toBe('cancelled'),
    /** Starts a restore, and returns when it is held up by a call that keeps failing. */
    async restoreUntil(service: string, action: string, containing: string) {
      const from = cloud.calls().length;
      const release = await inject({ service, action, containing, caller: 'Slipway-restore' });
      const operation = await restore();
      const struck = (call) => call.fault && call.action === action && JSON.stringify(call).includes(containing);
      await until(async () => cloud.calls().slice(from).some(struck), 60);
      return { operation, release };
    },
  };
}
