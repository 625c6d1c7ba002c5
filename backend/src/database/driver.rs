//! The drivers behind `sqlx::Any`.
//!
//! sqlx sends `extra_float_digits` when it connects to PostgreSQL, and a stock PgBouncer refuses a
//! start-up packet that has it. No URL turns it off, and `Any` takes nothing but a URL. So this is
//! sqlx's own connection, under a driver that differs in that one option. The rest only hands on.

use futures::{future::BoxFuture, stream::BoxStream};
use log::LevelFilter;
use sqlx::{
    Arguments, Column, ColumnIndex, ConnectOptions, Connection, Database, Either, Encode, Error,
    PgConnection, Result, Row, SqlStr, Statement, Transaction, Type, Value, ValueRef,
    any::{AnyArguments, AnyConnectOptions, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo},
    error::BoxDynError,
    migrate::Migrate,
    postgres::PgConnectOptions,
};
use sqlx_core::{
    any::{AnyConnectionBackend as Backend, driver::AnyDriver},
    transaction::TransactionManager,
};
use std::{borrow::Cow, str::FromStr, sync::Once, time::Duration};
use url::Url;

/// In place of `sqlx::any::install_default_drivers`.
pub fn install_drivers() {
    static DRIVERS: [AnyDriver; 2] =
        [AnyDriver::without_migrate::<Postgres>(), sqlx::sqlite::any::DRIVER];
    static ONCE: Once = Once::new();
    ONCE.call_once(|| sqlx::any::install_drivers(&DRIVERS).expect("nothing else installs drivers"));
}

#[derive(Clone, Debug)]
struct Options(PgConnectOptions);

impl ConnectOptions for Options {
    type Connection = Session;

    fn from_url(url: &Url) -> Result<Self> {
        // No column holds a float.
        Ok(Self(PgConnectOptions::from_url(url)?.extra_float_digits(None)))
    }

    async fn connect(&self) -> Result<Session> {
        self.0.connect().await.map(Session)
    }

    fn log_statements(self, level: LevelFilter) -> Self {
        Self(self.0.log_statements(level))
    }

    fn log_slow_statements(self, level: LevelFilter, duration: Duration) -> Self {
        Self(self.0.log_slow_statements(level, duration))
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        Self::try_from(&url.parse::<AnyConnectOptions>()?)
    }
}

impl TryFrom<&AnyConnectOptions> for Options {
    type Error = Error;

    fn try_from(options: &AnyConnectOptions) -> Result<Self> {
        Self::from_url(&options.database_url)
    }
}

#[derive(Debug)]
struct Session(PgConnection);

/// Methods that sqlx's own connection answers, as a `Backend`.
macro_rules! hand_on {
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        $(fn $name(&mut self $(, $argument: $type)*) -> $result {
            Backend::$name(&mut self.0 $(, $argument)*)
        })*
    };
}

type Done<'a> = BoxFuture<'a, Result<()>>;

impl Backend for Session {
    hand_on! {
        fn ping(&mut self) -> Done<'_>;
        fn begin(&mut self, statement: Option<SqlStr>) -> Done<'_>;
        fn commit(&mut self) -> Done<'_>;
        fn rollback(&mut self) -> Done<'_>;
        fn start_rollback(&mut self) -> ();
        fn shrink_buffers(&mut self) -> ();
        fn flush(&mut self) -> Done<'_>;
        fn as_migrate(&mut self) -> Result<&mut (dyn Migrate + Send + 'static)>;
        fn fetch_many(&mut self, sql: SqlStr, persistent: bool, values: Option<AnyArguments>)
            -> BoxStream<'_, Result<Either<AnyQueryResult, AnyRow>>>;
        fn fetch_optional(&mut self, sql: SqlStr, persistent: bool, values: Option<AnyArguments>)
            -> BoxFuture<'_, Result<Option<AnyRow>>>;
    }

    fn name(&self) -> &str {
        Backend::name(&self.0)
    }

    fn close(self: Box<Self>) -> Done<'static> {
        Backend::close(Box::new(self.0))
    }

    fn close_hard(self: Box<Self>) -> Done<'static> {
        Backend::close_hard(Box::new(self.0))
    }

    fn get_transaction_depth(&self) -> usize {
        Backend::get_transaction_depth(&self.0)
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(&self.0)
    }

    fn prepare_with<'c, 'q: 'c>(
        &'c mut self,
        sql: SqlStr,
        parameters: &[AnyTypeInfo],
    ) -> BoxFuture<'c, Result<AnyStatement>> {
        Backend::prepare_with(&mut self.0, sql, parameters)
    }
}

impl Connection for Session {
    type Database = Postgres;
    type Options = Options;

    fn close(self) -> impl Future<Output = Result<()>> + Send + 'static {
        Connection::close(self.0)
    }

    fn close_hard(self) -> impl Future<Output = Result<()>> + Send + 'static {
        Connection::close_hard(self.0)
    }

    async fn ping(&mut self) -> Result<()> {
        Backend::ping(self).await
    }

    async fn begin(&mut self) -> Result<Transaction<'_, Postgres>> {
        Transaction::begin(self, None).await
    }

    fn shrink_buffers(&mut self) {
        Backend::shrink_buffers(self);
    }

    async fn flush(&mut self) -> Result<()> {
        Backend::flush(self).await
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(self)
    }
}

#[derive(Debug)]
struct Postgres;

impl TransactionManager for Postgres {
    type Database = Self;

    async fn begin(session: &mut Session, statement: Option<SqlStr>) -> Result<()> {
        Backend::begin(session, statement).await
    }

    async fn commit(session: &mut Session) -> Result<()> {
        session.commit().await
    }

    async fn rollback(session: &mut Session) -> Result<()> {
        session.rollback().await
    }

    fn start_rollback(session: &mut Session) {
        session.start_rollback();
    }

    fn get_transaction_depth(session: &Session) -> usize {
        session.get_transaction_depth()
    }
}

impl Database for Postgres {
    type Connection = Session;
    type TransactionManager = Self;
    type QueryResult = AnyQueryResult;
    type TypeInfo = AnyTypeInfo;
    type ArgumentBuffer = ();
    type Arguments = NoArguments;
    type Row = Never;
    type Column = Never;
    type Value = Never;
    type ValueRef<'r> = Never;
    type Statement = Never;

    const NAME: &'static str = sqlx::Postgres::NAME;
    const URL_SCHEMES: &'static [&'static str] = sqlx::Postgres::URL_SCHEMES;
}

/// A driver must name these types, though `Any` uses its own in their place.
#[derive(Clone, Debug)]
enum Never {}

/// Methods of a value that cannot exist.
macro_rules! never {
    ($($name:ident -> $result:ty),*) => {
        type Database = Postgres;
        $(fn $name(&self) -> $result { match *self {} })*
    };
}

impl Column for Never {
    never!(ordinal -> usize, name -> &str, type_info -> &AnyTypeInfo);
}

impl Value for Never {
    never!(as_ref -> Self, type_info -> Cow<'_, AnyTypeInfo>, is_null -> bool);
}

impl ValueRef<'_> for Never {
    never!(to_owned -> Self, type_info -> Cow<'_, AnyTypeInfo>, is_null -> bool);
}

impl Row for Never {
    never!(columns -> &[Self]);

    fn try_get_raw<I: ColumnIndex<Self>>(&self, _: I) -> Result<Self> {
        match *self {}
    }
}

impl Statement for Never {
    never!(sql -> &SqlStr, parameters -> Option<Either<&[AnyTypeInfo], usize>>, columns -> &[Self]);
    sqlx_core::impl_statement_query!(NoArguments);

    fn into_sql(self) -> SqlStr {
        match self {}
    }
}

#[derive(Default)]
struct NoArguments;

impl Arguments for NoArguments {
    type Database = Postgres;

    fn reserve(&mut self, _: usize, _: usize) {}

    fn add<'t, T: Encode<'t, Postgres> + Type<Postgres>>(
        &mut self,
        _: T,
    ) -> Result<(), BoxDynError> {
        Err("arguments are bound through Any".into())
    }

    fn len(&self) -> usize {
        0
    }
}
