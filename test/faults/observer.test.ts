// The observer notices each kind of harm. The test does the harm itself, behind the observer's back.
import { leftovers } from './observer/leftovers';
import { send } from './requests';
import { SMALLEST } from './shapes';
import { onSite } from './site';
import { Subject } from './subject';

const found = (verdict: string, text: string) => ({ verdict, detail: expect.stringContaining(text) });

test(
  'the observer sees lost data, wrong and unplanned machines, a dead end, and leftovers',
  () =>
    onSite(async (site) => {
      const { aws, stack } = site;
      const subject = new Subject(site, SMALLEST);
      const { observer, name } = subject;
      const findings = () => observer.findings.splice(0);
      const seen = () => observer.look().then(findings);
      await subject.expectSuccess(subject.asking(SMALLEST, 'create'));
      const backup = await subject.backUp();
      expect(await seen()).toEqual([]);

      const [member] = observer.machines.filter(({ pool }) => pool === 'control-plane');
      await site.follow((await send(site, name, { send: 'restore', backup })).operation);
      await site.settle();
      expect(await seen()).toEqual([found('lost', `holds [${backup.holds}], not`)]);

      await site.follow((await send(site, name, { send: 'roll' })).operation);
      await site.settle();
      expect(await seen()).toContainEqual(found('unplanned', `${member.id} of`));

      const [[kept], Key] = [observer.kept.retained, `backups/${observer.cluster.id}/${backup.id}/snapshot.db.gz`];
      await aws.ec2.deleteVolume({ VolumeId: kept });
      await aws.s3.deleteObject({ Bucket: stack.bucket, Key });
      expect(await seen()).toEqual([found('lost', `the volume ${kept}; the backup's file ${Key}`)]);

      // As if an apply had done nothing, and said that it succeeded.
      const request = subject.asking({ ...SMALLEST, moves: 1, workers: 2 });
      await observer.before(request);
      await observer.after(request, 'succeeded');
      await observer.after(subject.asking({ ...SMALLEST, version: '1.33' }), 'succeeded');
      expect(findings()).toEqual([
        found('unplanned', 'was named, and still runs'),
        {
          verdict: 'falsely ready',
          detail: expect.stringMatching(/1 machines, not 2.*not a t3.large.*not in subnet-1/),
        },
        found('falsely ready', 'not 1.33'),
      ]);

      const denied = { service: 'ec2', caller: `${stack.name}-*`, error: 'UnauthorizedOperation' };
      await subject.bringToRest({ faults: [denied] });
      expect(findings()).toEqual([found('stuck', 'no command leads to ready')]);

      await subject.purge();
      expect([...findings(), ...(await leftovers(site))]).toEqual([]);
      const { VpcId } = (await aws.ec2.createVpc({ CidrBlock: '10.9.0.0/16' })).Vpc;
      await aws.s3.putObject({ Bucket: stack.bucket, Key: 'left/behind', Body: 'anything' });
      await site.table.put({ TableName: stack.table, Item: { pk: `CLUSTER#${name}`, sk: 'LEFT' } });
      const left = JSON.stringify(await leftovers(site));
      for (const each of [VpcId, 'left/behind', `CLUSTER#${name} LEFT`]) expect(left).toContain(each);
    }),
  300_000,
);
