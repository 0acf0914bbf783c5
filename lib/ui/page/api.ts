import { useEffect, useState } from 'preact/hooks';
import type { Answer, ClusterView } from '../../client';
import type { Cause } from '../../failure';
import type { Read, Site } from '../reads';

const TOKEN = 'slipway-token';
const RETRY_SECONDS = 5;
/** After this, the page warns. With the longest pause between a view's quick reads, it comes to less than 15 seconds. */
const PATIENCE_SECONDS = 5;
/** A validation reads every resource, and API Gateway gives it 29 seconds. */
const VALIDATION_PATIENCE_SECONDS = 30;
/** How much longer a late request is awaited. It is then made again, since one that hangs may hang for good. */
const GRACE_SECONDS = 15;

const NO_SERVER: Cause = {
  code: 'NoServer',
  message: '`slipway ui` does not answer.',
  hint: 'Run it again, and open the address that it prints.',
};

const unanswered = new Set<{ askedAt: number; lateAt: number }>();

/** When the oldest of the reads that are late was made, if any is. */
export function unansweredSince(): number | undefined {
  return [...unanswered].find(({ lateAt }) => lateAt <= Date.now())?.askedAt;
}

/** Takes the token out of the address bar. Storage, unlike a cookie, is not shared with other ports of this host. */
export function keepToken(): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', '#/');
  return true;
}

async function ask(url: string, seconds: number, left: AbortSignal): Promise<{ ok: boolean; body: unknown }> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  for (;;) {
    const timeout = AbortSignal.timeout(seconds * 1000);
    try {
      const reply = await fetch(url, { headers, signal: AbortSignal.any([left, timeout]) });
      return { ok: reply.ok, body: await reply.json() };
    } catch {
      if (left.aborted || !timeout.aborted) throw NO_SERVER;
    }
  }
}

/** `left` is aborted once nothing needs the answer. */
async function get<T>(name: string, left: AbortSignal, params: Record<string, string> = {}): Promise<T> {
  const patience = name === 'getValidation' ? VALIDATION_PATIENCE_SECONDS : PATIENCE_SECONDS;
  const wait = { askedAt: Date.now(), lateAt: Date.now() + patience * 1000 };
  unanswered.add(wait);
  try {
    const { ok, body } = await ask(`/api/${name}?${new URLSearchParams(params)}`, patience + GRACE_SECONDS, left);
    if (!ok) throw body;
    return body as T;
  } finally {
    unanswered.delete(wait);
  }
}

export const read = <Name extends Read>(
  name: Name,
  left: AbortSignal,
  params?: Record<string, string>,
): Promise<Answer<Name>> => get(name, left, params);
export const readSite = (left: AbortSignal): Promise<Site> => get('site', left);

export async function readFleet(left: AbortSignal, query: { deleted?: 'true' } = {}): Promise<ClusterView[]> {
  let page = await read('listClusters', left, query);
  const clusters = [...page.items];
  while (page.nextToken) {
    page = await read('listClusters', left, { ...query, nextToken: page.nextToken });
    clusters.push(...page.items);
  }
  return clusters;
}

/** All are set when a poll fails after one that worked. */
export interface Live<T> {
  value?: T;
  readAt?: string;
  error?: Cause;
}

/** Polls again after `pause` seconds, or never if that gives nothing. A hidden tab makes no calls. */
export function useLive<T>(
  poll: (left: AbortSignal) => Promise<T>,
  pause: (value: T) => number | undefined,
  restartOn?: unknown,
): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    const leaving = new AbortController();
    const left = leaving.signal;
    let timer: number | undefined;
    const pollWhenSeen = (): void => {
      if (document.hidden) document.addEventListener('visibilitychange', pollWhenSeen, { once: true, signal: left });
      else if (!left.aborted) void pollNow();
    };
    const pollNow = async (): Promise<void> => {
      let seconds: number | undefined = RETRY_SECONDS;
      try {
        const value = await poll(left);
        seconds = pause(value);
        if (!left.aborted) setLive({ value, readAt: new Date().toISOString() });
      } catch (error) {
        if (!left.aborted) setLive((last) => ({ ...last, error: error as Cause }));
      }
      if (seconds !== undefined) timer = window.setTimeout(pollWhenSeen, seconds * 1000);
    };
    void pollNow();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [restartOn]);
  return live;
}
