select 'fail', 'this server is a standby', 'Point DATABASE_URL at the primary, or list both hosts in it.'
where pg_is_in_recovery()
union all
select 'fail', 'default_transaction_read_only is on', 'Turn it off. Some hosts turn it on when the disk is full.'
where current_setting('default_transaction_read_only') = 'on'
