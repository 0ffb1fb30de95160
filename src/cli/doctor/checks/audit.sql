select 'fail', format('%s: %s', a.shop_name, a.detail), 'See what a repair would change: select * from earmark.repair(shop => ' || quote_literal(a.shop_name) || ')'
from earmark.audit() a
