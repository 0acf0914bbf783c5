import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { keepToken, read, readSite, unansweredSince, useLive } from './api';
import { useTicking } from './clock';
import { Cluster } from './cluster';
import { Fleet } from './fleet';
import { Operation } from './operation';
import { Heading, SiteContext, Took } from './parts';
import { Rollout } from './rollouts';

const never = (): undefined => undefined;

function View({ hash }: { hash: string }): VNode {
  if (/^#?\/?$/.test(hash)) return <Fleet />;
  const [, rollout] = /^#\/rollouts\/([\w-]+)$/.exec(hash) ?? [];
  if (rollout) return <Rollout id={rollout} />;
  const [, name, id] = /^#\/clusters\/([\w.-]+)(?:\/operations\/([\w-]+))?$/.exec(hash) ?? [];
  if (!name) return <Heading title="There is no such page" trail={[['Clusters', '#/']]} />;
  return id ? <Operation name={name} id={id} /> : <Cluster name={name} />;
}

function Silence({ since }: { since: string }): VNode {
  return (
    <p class="silence">
      <strong role="alert">The API is not answering: what follows may be out of date.</strong> Still asking, after{' '}
      <Took from={since} />.
    </p>
  );
}

function App(): VNode {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => (keepToken() ? location.reload() : setHash(location.hash));
    addEventListener('hashchange', follow);
    follow();
  }, []);
  const site = useLive(readSite, never).value;
  const info = useLive((left) => read('getInfo', left), never).value;
  const silentSince = useTicking(unansweredSince);
  return (
    <SiteContext.Provider value={site}>
      <header class="top">
        <div>
          <a class="brand" href="#/">
            <img src="/icon.svg" alt="" width="26" height="26" /> Slipway
          </a>
          {site?.local && <span class="badge warn">local cloud, not AWS</span>}
          {info && (
            <span class="quiet where" title={info.caller.arn}>
              {[info.stack, info.accountId, info.region].join(' · ')}
            </span>
          )}
        </div>
      </header>
      {site?.modelled && (
        <p class="modelled" role="note">
          {site.modelled}
        </p>
      )}
      {silentSince !== undefined && <Silence since={new Date(silentSince).toISOString()} />}
      <main class={silentSince === undefined ? undefined : 'stale'}>
        <View key={hash} hash={hash} />
      </main>
    </SiteContext.Provider>
  );
}

keepToken();
render(<App />, document.body.appendChild(document.createElement('div')));
