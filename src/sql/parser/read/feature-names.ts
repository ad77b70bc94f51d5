/** What users call the nodes and fields of Postgres's tree that we refuse. */
const FEATURES = new Map(
  Object.entries({
    AlterTableStmt: 'ALTER TABLE',
    ClosePortalStmt: 'CLOSE',
    CollateClause: 'COLLATE',
    CreateFunctionStmt: 'CREATE FUNCTION',
    CreateSeqStmt: 'CREATE SEQUENCE',
    CreateTrigStmt: 'CREATE TRIGGER',
    CurrentOfExpr: 'WHERE CURRENT OF',
    DefineStmt: 'this kind of CREATE',
    IndexStmt: 'CREATE INDEX',
    RangeTableSample: 'TABLESAMPLE',
    RefreshMatViewStmt: 'REFRESH MATERIALIZED VIEW',
    RenameStmt: 'ALTER … RENAME',
    TableLikeClause: 'CREATE TABLE … LIKE',
    accessMethod: 'USING',
    bsval: 'a bit string',
    chain: 'AND CHAIN',
    collClause: 'COLLATE',
    coldeflist: 'a column definition list',
    concurrent: 'CONCURRENTLY',
    cycle_clause: 'CYCLE',
    deferrable: 'DEFERRABLE',
    fromClause: 'UPDATE … FROM',
    func_variadic: 'VARIADIC',
    including: 'INCLUDE',
    indirection: 'a subscript or field selection',
    inhRelations: 'INHERITS',
    intoClause: 'SELECT INTO',
    is_no_inherit: 'NO INHERIT',
    onConflictClause: 'ON CONFLICT',
    over: 'OVER',
    partspec: 'PARTITION BY',
    replace: 'OR REPLACE',
    search_clause: 'SEARCH',
    skipData: 'WITH NO DATA',
    skip_validation: 'NOT VALID or NOT ENFORCED',
    tableSpaceName: 'TABLESPACE',
    tablespacename: 'TABLESPACE',
    useOp: 'ORDER BY … USING',
    usingClause: 'DELETE … USING',
    whereClause: 'WHERE in this statement',
    CONSTR_FOREIGN: 'FOREIGN KEY',
    CONSTR_GENERATED: 'a generated column',
    CONSTR_IDENTITY: 'an identity column',
  }),
);

/** Any other name is spelled out: `CreateSchemaStmt` is CREATE SCHEMA, and `CONSTR_UNIQUE` is UNIQUE. */
export function featureName(name: string): string {
  const words = name.replace(/^(CONSTR_(ATTR_)?|OBJECT_|SETOP_|TRANS_STMT_)|(Stmt|Expr|Clause)$/g, '');
  return FEATURES.get(name) ?? words.replace(/(?<=[a-z])(?=[A-Z])|_/g, ' ').toUpperCase();
}
