// The boot script's requests to S3, with the curl of each image. 7.81 is Ubuntu 22.04's, and its own signing is wrong.
import { join } from 'node:path';
import { keys } from '../../lib/protocol/layout';
import { ensureCondaPackages } from '../../local-cloud/tools';
import { seed } from '../agent/fixtures';
import { ARN, stubbedMachine } from './stubbed-machine';

jest.setTimeout(600_000);

test.each(['7.81', '8.5', '8.17', '8.23'])('with curl %s, a machine reports and fetches its agent', async (version) => {
  const curl = join(await ensureCondaPackages(`curl-${version}`, [`curl=${version}`]), 'bin/curl');
  const { signed, refused, fetch } = await stubbedMachine({ badAgents: 15, curl });
  await fetch().finally(() => expect(refused).toEqual([]));
  expect(new Set(signed.map(({ path }) => path))).toEqual(
    new Set([`/${seed.agentKey}`, `/${keys.boot(seed.clusterId, ARN)}`]),
  );
});
