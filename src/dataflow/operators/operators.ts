import { assignSessions } from './assign-sessions.ts';
import { assignWindows } from './assign-windows.ts';
import { boundedAggregate } from './bounded-aggregate.ts';
import { boundedOver } from './bounded-over.ts';
import { chain } from './chain.ts';
import { groupAggregate } from './group-aggregate.ts';
import { limit } from './limit.ts';
import type { OperatorKind } from './operator.ts';
import { over } from './over.ts';
import { sessionAggregate } from './session-aggregate.ts';
import { sort } from './sort.ts';
import { topN } from './top-n.ts';
import { values } from './values.ts';
import { windowAggregate } from './window-aggregate.ts';

/** A plan node runs as the first of these that accepts it. */
export const OPERATORS: readonly OperatorKind[] = [
  values,
  chain,
  assignWindows,
  assignSessions,
  windowAggregate,
  sessionAggregate,
  groupAggregate,
  boundedAggregate,
  limit,
  sort,
  topN,
  over,
  boundedOver,
];
