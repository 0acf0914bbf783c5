// Why a component exited, from the end of its output. Pure.
import { Failure } from '../../failure';
import { shortened } from '../../phrases';
import type { Component } from '../../protocol/component-settings';
import { redact } from '../../redact';

const LONGEST_QUOTATION = 600;
/** klog's severity, time, thread and source line. */
const KLOG_PREFIX = /^[IWEF]\d{4} [\d:.]+\s+\d+ [\w.-]+:\d+\] /;
/** How Kubernetes' programs and etcd say that they give up. */
const FATAL = /^(?:Error: |error: |panic: |fatal error: |F\d{4} )|"command failed"|"level":"(?:fatal|panic)"/;
const ERROR = /^E\d{4} |"level":"error"/;
/** It exited because etcd or the API server was away, and is sound itself. */
const OTHERS_FAULT =
  /leader ?election lost|connection refused|apiserver being healthy|context deadline exceeded|etcdserver: |PostStartHook .* timed out/i;

/** The line in which it gave up, or else its last error, or else its last line. */
export function lastWords(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim());
  // Go prints each goroutine's stack after a panic, and a usage text may follow an error.
  const line = lines.findLast((each) => FATAL.test(each)) ?? lines.slice(-5).findLast((each) => ERROR.test(each));
  const words = (line ?? lines.at(-1) ?? 'it printed nothing').replace(KLOG_PREFIX, '').trim();
  return shortened(redact(words), LONGEST_QUOTATION);
}

export const isOwnFault = (words: string): boolean => !OTHERS_FAULT.test(words);

/** `why` completes "it …". */
export class ComponentFailed extends Failure {
  constructor(
    readonly component: Component,
    readonly why: string,
  ) {
    super('ComponentFailed', `${component} ${why}`, 'If a setting is the cause, mend it and run `slipway apply`.');
  }
}
