// The keys in force at each step of a rotation, for every choice of keys.
import { newPki, newUserCa } from '../../lib/pki/cluster-pki';
import { keyRevisions, keysInForce, keysSha256, lineage, settled } from '../../lib/pki/keys-in-force';
import { isWholePki } from '../../lib/pki/whole';
import { KEY_NAMES, ROTATION_STEPS } from '../../lib/protocol/rotation';
import { pkiAt, trusting, userCaAt } from '../../lib/resources/identity/pki-rotation';
import { once } from '../support/story';

const CHOICES = Array.from({ length: 15 }, (_, bits) => KEY_NAMES.filter((_, index) => (bits + 1) & (1 << index)));

const first = once(async () => {
  const userCa = await newUserCa();
  return { userCa, pki: await newPki(userCa.certificate) };
});

async function follow({ pki, userCa }, rotation) {
  const signer = await userCaAt(rotation, userCa);
  // Through JSON, as the bucket has it.
  return JSON.parse(JSON.stringify({ userCa: signer, pki: trusting(await pkiAt(rotation, pki), signer) }));
}

/** What is stored before the rotation, and at each of its steps. */
async function walk(keys, id = 'op-1', from?) {
  const states = [from ?? (await first())];
  for (const step of ROTATION_STEPS) states.push(await follow(states.at(-1), { id, keys, step }));
  return states;
}

function used({ pki, userCa }) {
  const { ca, etcdCa, frontProxyCa, serviceAccount, secrets } = keysInForce(pki);
  return {
    ca: [ca.own, ca.signer, etcdCa.own, frontProxyCa.own].map(({ certificate }) => certificate),
    'service-account': [serviceAccount.own.publicKey],
    secrets: [`${secrets[0].name}:${secrets[0].secret}`],
    'user-ca': [userCa.certificate],
  };
}

function trusts({ pki }, key: string) {
  const { ca, etcdCa, frontProxyCa, serviceAccount, secrets, trustedUserCas } = keysInForce(pki);
  const named = secrets.map(({ name, secret }) => `${name}:${secret}`);
  return [ca.trusted, etcdCa.trusted, frontProxyCa.trusted, trustedUserCas, ...serviceAccount.publicKeys, ...named]
    .join()
    .includes(key);
}

describe.each(CHOICES.map((keys) => [keys.join(), keys]))('%s', (_title, keys) => {
  const states = once(() => walk(keys));

  test('members one step apart trust what each other uses, and a repeated step changes nothing', async () => {
    const all = await states();
    for (const [index, step] of ROTATION_STEPS.entries()) {
      const pair = all.slice(index, index + 2);
      for (const key of pair.flatMap((each) => Object.values(used(each)).flat()))
        expect(pair.map((each) => trusts(each, key))).toEqual([true, true]);
      expect(isWholePki(pair[1].pki)).toBe(true);
      expect(JSON.stringify(await follow(pair[1], { id: 'op-1', keys, step }))).toBe(JSON.stringify(pair[1]));
    }
  });

  test('in the end just the chosen keys are no longer trusted, and every backup is known and can be opened', async () => {
    const all = await states();
    const last = all.at(-1);
    for (const [name, old] of Object.entries(used(all[0]))) {
      expect([name, old.map((key) => trusts(last, key))]).toEqual([name, old.map(() => !keys.includes(name))]);
    }
    const openers = [...last.pki.retired.secretsKeys, ...keysInForce(last.pki).secrets];
    for (const { pki } of all) {
      expect(lineage(last.pki)).toEqual(expect.arrayContaining([keysSha256(pki), keysSha256(settled(pki))]));
      expect(openers).toEqual(expect.arrayContaining(keysInForce(pki).secrets));
    }
    expect(JSON.stringify(last.pki.retired)).not.toContain('PRIVATE KEY');
  });
});

test.each([
  ['secrets', [['apiServerKeys'], ['apiServerKeys'], [], ['apiServerKeys']]],
  ['service-account', [['apiServerKeys'], ['apiServerKeys', 'controllerManagerKeys'], [], ['apiServerKeys']]],
  ['user-ca', [[], [], [], []]],
])('the steps of %s change only the keys of the components that read it', async (name, wanted) => {
  const revisions = (await walk([name])).map(({ pki }) => keyRevisions(pki));
  const changed = revisions
    .slice(1)
    .map((now, index) => Object.keys(now).filter((key) => now[key] !== revisions[index][key]));
  expect(changed).toEqual(wanted);
});

test("a backup's copy from the middle of a rotation is brought to where the cluster is, with no further keys", async () => {
  const one = await walk(['ca', 'secrets']);
  const two = await walk(['user-ca'], 'op-2', one.at(-1));
  const copy = { pki: one[1].pki, userCa: two.at(-1).userCa };
  const { pki } = await follow(copy, { id: 'op-2', keys: ['user-ca'], step: 'drop' });
  expect(keysInForce(pki)).toEqual(keysInForce(two.at(-1).pki));
});
