const day = (random) => new Date(Date.UTC(2023, 0, random.between(1, 365))).toISOString().slice(0, 10);

/**
 * `draw` gives a run's parameters, so no two runs in a row ask the same thing. Each result has one right order.
 * A turn is `perTurn` runs on one system.
 */
export const QUERIES = [
  {
    title: 'key lookup',
    perTurn: 2000,
    sql: 'SELECT * FROM orders WHERE id = $1',
    draw: (random, orders) => [random.between(1, orders)],
  },
  {
    title: 'filtered aggregate',
    perTurn: 1,
    sql: `SELECT status, count(*), sum(amount), avg(quantity)
      FROM orders WHERE ordered_at >= $1::timestamp AND ordered_at < $1::timestamp + INTERVAL '1 year' AND quantity > 1
      GROUP BY status ORDER BY status`,
    draw: (random) => [day(random)],
  },
  {
    title: 'three-way join',
    perTurn: 1,
    sql: `SELECT c.country, p.category, count(*), sum(o.amount)
      FROM orders o JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = o.product_id
      WHERE c.segment = 'consumer' AND o.status <> $1
      GROUP BY c.country, p.category ORDER BY c.country, p.category`,
    draw: (random) => [random.pick(['cancelled', 'returned', 'pending'])],
  },
  {
    title: 'top-N',
    perTurn: 1,
    sql: 'SELECT id, customer_id, amount, ordered_at FROM orders ORDER BY amount DESC, id LIMIT $1',
    draw: (random) => [random.between(10, 100)],
  },
];
